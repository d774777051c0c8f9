#include "amdgpu/compile/half.h"

#include <algorithm>
#include <cstdio>

#include "amdgpu/compile/clang.h"
#include "amdgpu/object.h"
#include "amdgpu/plugin/cut_mark.h"

namespace fatlink::amdgpu {
namespace {

// These launchers preprocess a source themselves, so they cannot be given pieces.
bool needsSource(const Strings& launcher) {
  return std::ranges::any_of(launcher, [](const std::string& argument) {
    return contains({"ccache", "sccache", "buildcache", "distcc", "icecc"}, fileName(argument));
  });
}

// A launcher gets a module without pieces from source, since most of its cost may be the front end.
// That compile stops early if it finds pieces, and the store remembers which sources have them.
bool launchesWhole(const Session& session, const HalfJob& half, const Strings& argv) {
  const ActionKey hasPieces =
      ActionKey(session.toolchain(), "has pieces").add(absolutePath(half.source));
  if (store().find(hasPieces)) return false;
  const Command command{session.launcher + argv + Strings{"-mllvm", "-fatlink-stop-if-cut"}};
  const Outcome outcome = session.attempt(command, Output::Capture);
  Session::expectSuccess(command, outcome, half.task);
  const Object object = readElfObject(half.source, MappedFile(half.output).bytes());
  if (std::ranges::count(object.symbols, std::string_view(plugin::kCutMark), &Symbol::name) == 0) {
    std::fputs(outcome.output.c_str(), stderr);
    return true;
  }
  store().put(hasPieces, {});
  return false;
}

}  // namespace

std::optional<Generated> generateWithHeader(const Session& session, const BackEnd& backEnd,
                                            Command command, const PrecompiledHeader& header,
                                            const std::string& output) {
  if (header.flags.empty()) return std::nullopt;
  append(command.argv, header.flags);
  Dialogue dialogue(session, std::move(command), Output::Capture);
  const auto declared = [&] {
    Strings names;
    const llvm::json::Object answer = dialogue.ask("declared");
    for (const llvm::json::Value& name : *answer.getArray("symbols"))
      names.emplace_back(*name.getAsString());
    return names;
  };
  if (!dialogue.isOpen() || !header.accepts({}, declared)) return std::nullopt;
  Generated generated = generate(session, backEnd, dialogue, output);
  if (!header.accepts(generated.outcome, [] { return Strings(); })) return std::nullopt;
  return generated;
}

PrecompiledHeader compileHalf(const Session& session, const HalfJob& half) {
  const bool launches = !session.launcher.empty();
  const bool plain =
      !half.takesShortcuts || session.dryRun || half.flags.has(Role::SideFile) ||
      (launches && (half.plugin.mode != PluginMode::Object || needsSource(session.launcher)));
  PrecompiledHeader header;
  if (!plain && !launches && half.precompile && !session.workDir.empty())
    header = precompiledHeaderFor(session, *half.precompile);
  const BackEnd backEnd =
      plain ? BackEnd()
            : backEndOf(probeFrontEnd(session.toolchain(), half.command, half.flags), half.plugin,
                        absolutePath(half.source));

  Strings argv = half.command(half.flags);
  if (session.color) argv.emplace_back("-fcolor-diagnostics");
  if (backEnd.isRepeatable() || half.plugin.mode != PluginMode::Stock)
    append(argv, half.plugin.driverFlags());
  append(argv, half.more);
  if (!backEnd.isRepeatable()) {
    const auto commandWith = [&](const Strings& more) {
      Strings all = argv;
      append(all, more);
      return commandWriting(session, all, half.flags, half.output, half.destination);
    };
    header.compile(session, commandWith, half.output, half.task);
    return header;
  }

  append(argv, {"-o", half.output});
  if (launches && launchesWhole(session, half, argv)) return {};
  if (generateWithHeader(session, backEnd, {argv}, header, half.output)) return header;
  Dialogue dialogue(session, {argv}, Output::Inherit);
  Session::expectSuccess({argv}, generate(session, backEnd, dialogue, half.output).outcome,
                         half.task);
  return {};
}

}  // namespace fatlink::amdgpu
