#include "library_options.h"

#include <llvm/ADT/StringRef.h>

#include "budget_options.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// A project may have made fatlink the launcher of every compile, by itself or through ccache.
// fatlink's own steps do that work already.
Strings launcherOptionsFrom(const Arguments& arguments) {
  Strings options;
  for (const std::string& argument : arguments.values("--launcher"))
    if (fileName(argument.substr(argument.starts_with("CCACHE_PREFIX=") ? argument.find('=') + 1
                                                                        : 0)) != "fatlink")
      options.push_back("--launcher=" + argument);
  return options;
}

std::map<std::string, Strings> sourceArchsFrom(const Arguments& arguments) {
  std::map<std::string, Strings> archs;
  for (const std::string& value : arguments.values("--source-archs")) {
    const auto [source, list] = llvm::StringRef(value).rsplit('=');
    if (source.empty() || list.empty()) fail("--source-archs takes FILE=LIST, not '{}'", value);
    archs[absolutePath(source.str())].push_back(list.str());
  }
  return archs;
}

}  // namespace

Options librarySourceOptions() {
  return {{"--device-source", "FILE", "a source with device code only; may repeat"},
          {"--standalone-source", "FILE", "a source to compile as a whole program; may repeat"},
          {"--source-archs", "FILE=LIST", "build that source only for these of the architectures"},
          {"--spec", "FILE", "a kernel spec to generate sources from"},
          {"--manifest", "FILE", "a list of device-only sources and their guards"},
          {"--source-dir", "DIR", "where the manifest's files are; default its own directory"},
          {"--batch-size", "N", "compile about N of a spec's or manifest's sources at a time"}};
}

Options libraryStepOptions() {
  return codeOptions() + compressOptions() + copyOptions() + budgetOptions() + unitOptions();
}

Library libraryFrom(const Arguments& arguments, const std::string& directory) {
  budgetsFrom(arguments);
  maxThreadsFrom(arguments);
  compressionFrom(arguments);
  Library library{.directory = directory,
                  .name = arguments.value("--library-name"),
                  .targets = archsFrom(arguments),
                  .flags = arguments.flags().kept(),
                  .compileOptions = arguments.forward(codeOptions() + Options{{"--no-pch"}}),
                  .linkOptions = arguments.forward(codeOptions()),
                  .budgetOptions = arguments.forward(budgetOptions()),
                  .bundleOptions = arguments.forward(compressOptions()),
                  .embedOptions = arguments.forward(copyOptions())};
  append(library.compileOptions, launcherOptionsFrom(arguments));
  for (const std::string& root : arguments.values("--root"))
    library.roots.push_back(absolutePath(root));
  for (const std::string& source : arguments.values("--device-source"))
    library.units.push_back({asPath(source), "", false, {source}});
  for (const std::string& source : arguments.values("--standalone-source"))
    library.units.push_back({asPath(source), "", true, {source}, /*standalone=*/true});

  library.listed = {.manifest = arguments.value("--manifest"),
                    .sourceDir = arguments.value("--source-dir"),
                    .batchDir = format("{}/{}", directory, kBatchDirectory),
                    .vendorBatchSize = library.targets.vendor->compiler.batchSize,
                    .batchSize = arguments.number("--batch-size", 1, 1000),
                    .buildDir = directory,
                    .vendor = llvm::StringRef(library.targets.vendor->name).lower(),
                    .archs = sourceArchsFrom(arguments)};
  if (arguments.has("--spec")) {
    library.spec = asPath(arguments.required("--spec"));
    library.listed.manifest = format("{}/{}/manifest.txt", directory, kGeneratedDirectory);
  }
  return library;
}

}  // namespace fatlink
