#include "launcher/pass_through.h"

#include <unistd.h>

#include <cstdio>

#include "action/farm.h"
#include "launcher/invocation.h"
#include "launcher/launcher.h"
#include "support/files.h"

namespace fatlink {
namespace {

// Standard input can be read only once, and nvcc can go on to run the program.
std::optional<std::string> sourceOfRepeatableCompile(const Strings& argv) {
  try {
    const Invocation call = parseInvocation(argv);
    const Strings words = call.flags.argv();
    if (call.gpuSources.empty() || contains(words, "-run") || contains(words, "--run") ||
        !std::ranges::all_of(call.flags.values(Role::Input), isFile))
      return std::nullopt;
    return call.flags[call.gpuSources.front()].value;
  } catch (const Error&) {
    stopIfInterrupted();
    return std::nullopt;
  }
}

std::optional<std::string> sourceOfPlainCompile(const Strings& argv) {
  const auto source = std::ranges::find_if(argv, [](const std::string& word) {
    return contains({".c", ".cc", ".cpp", ".cxx", ".c++", ".C"}, extensionOf(word)) && isFile(word);
  });
  if (source == argv.end() || !contains(argv, "-c") || contains(argv, "-")) return std::nullopt;
  return *source;
}

void replay(const MemoryFile& file, std::FILE* stream) {
  const std::string text = file.contents();
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0)
    fail("cannot write the compiler's output");
}

}  // namespace

// What a run prints is held back until it is known to be the last. A terminal gets messages at
// once, since the compiler would otherwise drop their colours.
std::optional<int> runAsOneStep(ActionCache& cache, const Strings& argv) {
  std::optional<std::string> source = sourceOfRepeatableCompile(argv);
  // A build's -j is then meant for the farm, and not for this machine.
  if (!source && isFarmSet()) source = sourceOfPlainCompile(argv);
  if (!source) return std::nullopt;
  Step step = cache.step({.name = fileName(argv.front()), .subject = *source});
  return step.complete([&] {
    const MemoryFile output;
    const MemoryFile errors;
    const Outcome outcome = step.run({argv, {format("{}=1", kInsideFatlink)}}, output,
                                     isatty(STDERR_FILENO) != 0 ? nullptr : &errors);
    replay(errors, stderr);
    replay(output, stdout);
    return outcome.status < 0 ? 128 - outcome.status : outcome.status;
  });
}

}  // namespace fatlink
