#include "amdgpu/compile/half.h"

#include "amdgpu/compile/cc1_flags.h"
#include "amdgpu/compile/half_on_farm.h"
#include "amdgpu/object.h"
#include "amdgpu/plugin/cut_mark.h"
#include "support/argv.h"

namespace fatlink::amdgpu {
namespace {

Action actionOf(const HalfJob& half, const Strings& argv, bool isHeavy = false) {
  return {.command = {argv},
          .isHeavy = isHeavy,
          .label = half.isHost ? StepLabel{"host compile"}
                               : StepLabel{"device compile", half.backEnd.target}};
}

// Another machine gets a module without pieces from source, since most of its cost may be the front
// end. That compile stops early if it finds pieces.
std::optional<Generated> sendWhole(const Session& session, const HalfJob& half,
                                   const Strings& argv) {
  const Strings subject{session.toolchain().fingerprint, absolutePath(half.source)};
  if (session.cache->hint(Hint::HasPieces, subject)) return std::nullopt;
  const Outcome outcome = session.execute(
      actionOf(half, argv + Strings{"-mllvm", "-fatlink-stop-if-cut"}, /*isHeavy=*/true));
  if (outcome.status == 0 &&
      std::ranges::count(readElfObject(half.source, MappedFile(half.output).bytes()).symbols,
                         std::string_view(plugin::kCutMark), &Symbol::name) != 0) {
    session.cache->setHint(Hint::HasPieces, subject, {});
    return std::nullopt;
  }
  session.tally().note(
      Refusal(Reason::OtherLauncher, "its launcher is given a module without pieces whole"));
  return {{outcome}};
}

// Under a precompiled header, messages have other include stacks and file names. So the run counts
// only if it has none, and has lost none.
std::optional<Generated> compileWithHeader(const Session& session, const HalfJob& half,
                                           PluginConnection& connection) {
  if (!connection.isOpen()) return std::nullopt;
  const llvm::json::Object declared = connection.ask("declared", nullptr);
  for (const llvm::json::Value& name : *declared.getArray("symbols"))
    if (mayBeWrongSide(name.getAsString()->str(), half.header.half, half.header.wrongSideNames))
      return std::nullopt;
  Generated generated = generate(session, half.backEnd, connection, half.output);
  if (generated.status != 0 || !generated.output.empty()) return std::nullopt;
  return generated;
}

}  // namespace

void addFrontEnd(Provenance& provenance, const Strings& frontEnd) {
  provenance.search.add(frontEnd);
  append(provenance.files, valuesOf(frontEnd, "-mlink-builtin-bitcode"));
  if (!valuesAfter(frontEnd, "-debug-info-kind").empty())
    provenance.holdsPaths = provenance.holdsDirectory = true;
}

std::optional<FrontEndHabits> habitsOf(const Strings& frontEnd, bool isPlain) {
  const Strings kinds = valuesAfter(frontEnd, "-debug-info-kind=");
  if (asksForWarningOfUse(join(frontEnd, " ")) ||
      std::ranges::any_of(cc1FlagsOf(frontEnd), &Cc1Flag::refusesPrecompiledHeader) ||
      (!kinds.empty() &&
       (!isPlain || !showsChecksums(frontEnd) || contains(frontEnd, "-debug-info-macro") ||
        !contains({"line-tables-only", "constructor", "limited", "standalone"}, kinds.back()))))
    return std::nullopt;
  return {{.readsFiles = true, .recordsPositions = !kinds.empty()}};
}

Generated compileHalf(const Session& session, HalfJob& half) {
  const BackEnd& backEnd = half.backEnd;
  // Only what fatlink is to link needs the plugin even where nothing can be reused.
  const bool loadsPlugin = !backEnd.refusal || backEnd.plugin.mode == PluginMode::Object ||
                           backEnd.plugin.mode == PluginMode::Bitcode;
  const Strings argv = half.argv + (loadsPlugin ? backEnd.plugin.flagsFor(half.argv) : Strings());
  std::optional<Generated> generated;
  if (loadsPlugin && !half.header.flags.empty())
    talkToPlugin(session, actionOf(half, argv + half.header.flagsFor(argv)),
                 [&](PluginConnection& connection) {
                   generated = compileWithHeader(session, half, connection);
                 });
  if (generated) return *generated;
  half.header = {};
  if (backEnd.refusal) {
    session.tally().note(*backEnd.refusal);
    return {session.execute(actionOf(half, argv, half.isHeavy))};
  }
  if (session.executor->sends() == Executor::Sends::Anything)
    generated = sendWhole(session, half, argv);
  if (session.hasFarm()) generated = compileOnFarm(session, half, actionOf(half, argv));
  if (!generated)
    talkToPlugin(session, actionOf(half, argv), [&](PluginConnection& connection) {
      generated = generate(session, backEnd, connection, half.output);
    });
  return *generated;
}

}  // namespace fatlink::amdgpu
