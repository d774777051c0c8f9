#include "rccl_spellings.h"

#include <algorithm>
#include <cstdio>

#include "guards.h"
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
  Strings words{name, kRcclWrappers};
  append(words, arguments.forward(codeOptions() + sessionOptions()));
  if (arguments.has("--clang")) words.push_back("--compiler=" + arguments.value("--clang"));
  const std::string id = arguments.value("--target-id");
  words.push_back("--arch=" + (id.empty() ? arguments.required("--arch") : id));
  append(words, arguments.compilerFlags());
  return words;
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

bool hasRcclSpelling(const Strings& words) {
  if (words.empty() ||
      !(words.front().starts_with('-') || contains({"compile", "link"}, words.front())))
    return false;
  const Options options = rcclOptions();
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::count(options, word.substr(0, word.find('=')), &Option::name) != 0;
  });
}

int runRcclSpelling(const Strings& words, const std::function<int(const Strings&)>& run) {
  Strings spelled = words;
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
