#include "launcher/ccache.h"

#include "launcher/invocation.h"
#include "support/installation.h"

namespace fatlink {

namespace {

bool isSetting(const std::string& word) { return word.find('=') < word.find('/'); }

}  // namespace

// A project and its user may each have named a launcher, and no cache takes another for a compiler.
Division divideWithCache(const Strings& argv) {
  const auto own = std::find_if_not(argv.begin() + 1, argv.end(), isSetting);
  const Strings command(std::find_if_not(own, argv.end(),
                                         [](const std::string& word) {
                                           return isSetting(word) ||
                                                  contains(
                                                      {"fatlink", "--beside", "ccache", "sccache"},
                                                      fileName(word));
                                         }),
                        argv.end());
  if (command.empty() || command.front().starts_with('-')) return {false, argv};
  try {
    if (const Invocation call = parseInvocation(command); call.links() || !call.gpuSources.empty())
      return {true, command};
  } catch (const Error&) {
    stopIfInterrupted();
  }
  return {false, Strings(argv.begin(), own) + command};
}

bool isCcache(const std::string& program) { return fileName(program) == "ccache"; }

// The user's own prefix may come from ccache's command line, which has the last word, from the
// environment or from any of its files. So ccache is asked for it.
Strings behindCcache(Strings argv) {
  constexpr std::string_view kSetting = "prefix_command=";
  const auto compiler = std::find_if_not(argv.begin() + 1, argv.end(), isSetting);
  if (compiler == argv.end() || compiler->starts_with('-'))
    throw Refusal(Reason::OtherAction, "it names no compiler");
  if (readInvocation({compiler, argv.end()}).gpuSources.empty())
    throw Refusal(Reason::NoGpuSource, "it compiles nothing");
  if (executablePath().find(' ') != std::string::npos)
    throw Refusal(Reason::OtherLauncher,
                  "ccache cannot run a prefix command whose path has a space");

  const auto withFatlink = [](const std::string& prefix) {
    const Strings words = split(prefix, " \n");
    const bool hasIt =
        std::ranges::any_of(words, [](const auto& word) { return fileName(word) == "fatlink"; });
    return join(words + (hasIt ? Strings() : Strings{executablePath()}), " ");
  };
  for (std::string& setting : std::span(argv.begin() + 1, compiler))
    if (setting.starts_with(kSetting))
      setting = format("{}{}", kSetting, withFatlink(setting.substr(kSetting.size())));
  const Outcome prefix =
      execute({{argv.front(), "--get-config", "prefix_command"}}, Output::Capture);
  if (prefix.status != 0)
    throw Refusal(Reason::OtherLauncher, "ccache cannot read its configuration");
  setenv("CCACHE_PREFIX", withFatlink(prefix.output).c_str(), /*replace=*/1);
  return argv;
}

}  // namespace fatlink
