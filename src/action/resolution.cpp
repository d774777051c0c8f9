// A plain driver's answer follows from its arguments, its environment, the machine and the paths
// that it looks at. So it is kept under the first three, for as long as the last are unchanged.
#include "action/resolution.h"

#include "store/file_watch.h"
#include "support/installation.h"
#include "support/process_tree.h"

namespace fatlink {
namespace {

// No driver shows these. The compiler proper and the bundler read the first ones themselves, and
// the last two act on flags and sources that the question lacks.
constexpr const char* kHiddenVariables[] = {"CPATH",
                                            "CPLUS_INCLUDE_PATH",
                                            "DEPENDENCIES_OUTPUT",
                                            "SUNPRO_DEPENDENCIES",
                                            "COMPRESSED_BUNDLE_FORMAT_VERSION",
                                            "CCC_OVERRIDE_OPTIONS",
                                            "HIP_COMPILE_CXX_AS_HIP"};

// All but credentials, and what shells, build tools and CI set anew from command to command.
Strings environmentOfDrivers() {
  Strings variables = environmentOf({});
  std::erase_if(variables, [](const std::string& variable) {
    static const Strings kOthers = split(
        "_= PWD= OLDPWD= SHLVL= TMPDIR= MAKEFLAGS= MFLAGS= MAKELEVEL= MAKE_TERM SOURCE_DATE_EPOCH= "
        "FATLINK_ AWS_ CI_ GITHUB_ RUNNER_ SSH_ CMAKE_ PIP_ PYTEST_ HYPERFINE_",
        " ");
    return startsWithAny(variable, kOthers);
  });
  std::ranges::sort(variables);
  return variables;
}

bool choosesHostTools(const Flags& host) {
  Strings words;
  for (const Flag& flag : host)
    append(words, flag.role() == Role::Host ? flag.argv : split(flag.value, ", "));
  return clangFlagTable().parse(words).has(Role::Toolchain);
}

// The first question is not watched, because nothing is known yet of the programs that it runs.
Toolchain recallOrAsk(ActionCache& cache, const Strings& question,
                      const std::function<Toolchain()>& ask) {
  const Strings subject =
      question + environmentOfDrivers() +
      Strings{statusOf(executablePath()), readKernelFile("/proc/sys/kernel/random/boot_id")};
  const std::optional<Strings> kept = cache.hint(Hint::Resolution, subject);
  if (kept && areUnchanged(*unpackList(kept->back())))
    return Toolchain::ofFields(*unpackList(kept->front()));

  return cache.inTurn([&] {
    Toolchain toolchain = ask();
    if (toolchain.insight != Toolchain::Insight::Whole || (kept && kept->back().empty()) ||
        isSwitchedOn(kRecompile) || isSwitchedOn(kDisable))
      return toolchain;
    Strings again;
    if (const std::optional<Strings> watched = watchFiles([&] { again = ask().fields(); });
        watched && again == toolchain.fields())
      cache.setHint(Hint::Resolution, subject, {packList(again), packList(*watched)});
    return toolchain;
  });
}

}  // namespace

// What an options file holds is among the flags, so only a depfile needs the file itself.
Toolchain resolveOrRecall(ActionCache& cache, std::string_view vendor, Resolver resolve,
                          const std::string& compiler, const Flags& flags, Commands commands) {
  // nvcc joins its lists for the host compiler, so one of them may not make sense alone.
  Flags asked = flags.only({Role::Toolchain});
  const Flags host = flags.only({Role::Host, Role::HostList});
  if (choosesHostTools(host) || !host.native().empty()) asked.add(host);
  asked.add(flags.without({Role::Host, Role::HostList}).native());
  const bool isPath = compiler.find('/') != std::string::npos;
  Toolchain toolchain = recallOrAsk(cache,
                                    Strings{format("{} {}", vendor, commands == Commands::Own),
                                            compiler, isPath ? absolutePath(compiler) : ""} +
                                        asked.argv(),
                                    [&] { return resolve(compiler, asked, commands); });

  Strings build{toolchain.build};
  for (const std::string& file : toolchain.ownFiles) build.push_back(cache.identityOf(file));
  toolchain.build = hashOf(build);

  Strings parts{toolchain.fingerprint, toolchain.build};
  for (const std::string& file :
       toolchain.dependencies + flags.without({Role::OptionsFile}).namedFiles())
    parts.push_back(cache.identityOf(file));
  for (const char* name : kHiddenVariables) parts.push_back(toolchain.variable(name));
  toolchain.fingerprint = hashOf(parts);
  append(toolchain.dependencies, flags.namedFiles());
  return toolchain;
}

}  // namespace fatlink
