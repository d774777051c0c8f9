#include "rccl_spellings.h"

#include <algorithm>
#include <cstdio>

#include "compile/guards.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

constexpr const char* kRcclWrappers = "--wrapper-kernels=ncclDevKernel_*_Specialized";

Options rcclOptions() {
  return {{"--compile", "", ""},        {"--emit-device-obj", "", ""},
          {"--link", "", ""},           {"--target-id", "ID", ""},
          {"--clang", "PATH", ""},      {"--dispatcher", "SOURCE", ""},
          {"--profile-rt", "FILE", ""}, {"--rocshmem-bitcode", "FILE", ""}};
}

// A command without its inputs and output.
Strings commandFor(const std::string& name, const Arguments& arguments) {
  Strings argv{name, kRcclWrappers};
  append(argv, arguments.forward(codeOptions() + sessionOptions()));
  if (arguments.has("--clang")) argv.push_back("--compiler=" + arguments.value("--clang"));
  const std::string id = arguments.value("--target-id");
  argv.push_back("--arch=" + (id.empty() ? arguments.required("--arch") : id));
  append(argv, arguments.compilerFlags());
  return argv;
}

Strings librariesToLink(const Arguments& arguments) {
  Strings files = arguments.values("--profile-rt");
  for (const std::string& path : arguments.values("--rocshmem-bitcode")) {
    if (isFile(path))
      files.push_back(path);
    else
      std::fputs(format("fatlink: note: linking without {}: there is no such file\n", path).c_str(),
                 stderr);
  }
  return files;
}

}  // namespace

bool hasRcclSpelling(const Strings& argv) {
  if (argv.empty() ||
      !(argv.front().starts_with('-') || contains({"compile", "link"}, argv.front())))
    return false;
  const Options options = rcclOptions();
  return std::ranges::any_of(argv, [&](std::string_view argument) {
    return std::ranges::count(options, argument.substr(0, argument.find('=')), &Option::name) != 0;
  });
}

int runRcclSpelling(const Strings& argv, const std::function<int(const Strings&)>& run) {
  Strings spelled = argv;
  if (!spelled.front().starts_with('-')) spelled.front().insert(0, "--");
  const Options files{{"--arch", "ARCH", ""}, {"-o", "FILE", ""}, {"--output", "FILE", ""}};
  const Arguments arguments(spelled, rcclOptions() + files + codeOptions() + sessionOptions(),
                            OtherFlags::GoToCompiler);
  const bool links = arguments.has("--link");
  if (links == (arguments.has("--compile") || arguments.has("--emit-device-obj")))
    fail("give one of --compile, --emit-device-obj and --link");
  const std::string output =
      arguments.has("--output") ? arguments.value("--output") : arguments.required("-o");
  if (!arguments.has("--dry-run")) makeDirectories(directoryOf(output));

  Strings command = commandFor(links ? "link" : "compile", arguments);
  std::optional<TempDir> temp;
  if (links && arguments.has("--dispatcher")) {
    command.push_back(temp.emplace(arguments.has("--keep-temps")).file("dispatcher.o"));
    writeFile(command.back(), kExcludedObject);  // A dry run leaves it at that.
    Strings compile = commandFor("compile", arguments);
    append(compile, {arguments.value("--dispatcher"), "-o", command.back()});
    if (const int status = run(compile); status != 0) return status;
  }
  append(command, arguments.inputs());
  if (links) append(command, librariesToLink(arguments));
  append(command, {"-o", output});
  return run(command);
}

}  // namespace fatlink
