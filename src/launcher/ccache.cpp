#include "launcher/ccache.h"

#include "launcher/invocation.h"
#include "support/installation.h"

namespace fatlink {

bool isCcache(const std::string& program) { return fileName(program) == "ccache"; }

// The user's own prefix may come from ccache's command line, which has the last word, from the
// environment or from any of its files. So ccache is asked for it.
Strings behindCcache(Strings argv) {
  constexpr std::string_view kSetting = "prefix_command=";
  const auto compiler = std::find_if(argv.begin() + 1, argv.end(), [](const std::string& word) {
    return word.find('=') == std::string::npos || word.find('/') < word.find('=');
  });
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
