#include "amdgpu/compile/module.h"

#include <llvm/ADT/StringExtras.h>

#include "amdgpu/compile/cc1_flags.h"
#include "amdgpu/compile/merge.h"
#include "amdgpu/compile/pieces.h"
#include "support/argv.h"
#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

namespace json = llvm::json;

// Each name is given once, so that the rounds of asking for definitions end.
json::Array newUndefinedSymbols(const std::vector<Object>& objects, std::set<std::string>& known) {
  for (const Object& object : objects)
    for (const Symbol& symbol : object.symbols)
      if (!symbol.isLocal && symbol.isDefined()) known.emplace(symbol.name);
  json::Array names;
  for (const Object& object : objects)
    for (const Symbol& symbol : object.symbols)
      if (!symbol.isLocal && known.emplace(symbol.name).second)
        names.push_back(std::string(symbol.name));
  return names;
}

// The functions that the pieces still call. A piece takes each for one with other callers, of which
// it knows nothing. That is right if another piece calls it too, and made the same code of it.
json::Object calledFunctionsIn(const std::vector<Object>& objects) {
  std::map<std::string_view, std::vector<std::string_view>> copies;
  for (const Object& object : objects)
    for (const Symbol& symbol : object.symbols)
      if (symbol.isFunction && symbol.isLocal && symbol.isDefined())
        copies[symbol.name].push_back(object.sections[symbol.section].bytes);
  json::Object called;
  for (const auto& [name, code] : copies)
    called[std::string(name)] = code.size() > 1 && llvm::all_equal(code);
  return called;
}

json::Object digestRequestOf(const BackEnd& backEnd) {
  const bool isForObject = contains(backEnd.argv, "-emit-obj") || !backEnd.linkTimeArgv.empty();
  return json::Object{
      {"object", isForObject},
      {"hide_checksums", isForObject && showsChecksums(backEnd.argv + backEnd.linkTimeArgv)}};
}

// Without the optimiser no copy is inlined, and a debugger wants each function once.
bool mayBeCut(const BackEnd& backEnd) {
  const Strings levels = valuesAfter(backEnd.argv, "-O");
  const PluginMode mode = backEnd.plugin.mode;
  return !levels.empty() && levels.back() != "0" &&
         (mode == PluginMode::Object || mode == PluginMode::SelfContained);
}

// The pieces that have been generated so far.
struct Pieces {
  std::vector<Object> objects;
  Strings warnings;
  uint64_t cpuMicroseconds = 0;

  void add(Result piece) {
    objects.push_back(readElfObject("a piece", std::move(piece.outputs[ObjectOutput])));
    cpuMicroseconds += piece.cpuMicroseconds;
    // The copies of one function each give its warnings.
    Strings own = split(piece.outputs[WarningsOutput], "\n");
    std::erase_if(own, [&](const std::string& line) { return contains(warnings, line); });
    append(warnings, own);
  }
};

class Generator {
 public:
  Generator(const Session& session, const BackEnd& backEnd, PluginConnection& connection,
            std::string output)
      : session_(session),
        backEnd_(backEnd),
        connection_(connection),
        output_(std::move(output)),
        module_(connection.ask("digest", digestRequestOf(backEnd))),
        digest_(module_.getString("digest").value_or("")),
        explanation_(session, backEnd.subject, action(CutOff::ModuleIr), digest_) {}

  Generated run() {
    const bool mayCut = !digest_.empty() && mayBeCut(backEnd_);
    std::optional<Generated> generated = mayCut ? reuse(CutOff::MergedModuleIr) : std::nullopt;
    if (!generated) generated = mayCut ? inPieces() : whole();
    generated->isRepeatable = !digest_.empty();
    generated->frontEndMicroseconds = *module_.get("cpu")->getAsUINT64();
    for (const json::Value& name : *module_.getArray("kernels"))
      generated->kernels.emplace_back(*name.getAsString());
    for (const auto& [standIn, real] : *module_.getObject("checksums"))
      generated->checksums[llvm::fromHex(standIn)] = llvm::fromHex(*real.getAsString());
    if (generated->status == 0 && (generated->merged || backEnd_.linkTimeArgv.empty()))
      restoreChecksums(*generated, output_);
    return *generated;
  }

 private:
  bool isSelfContained() const { return backEnd_.plugin.mode == PluginMode::SelfContained; }

  Action action(CutOff cutOff) const {
    return backEnd_.action(cutOff, digest_, module_.getArray("kernels")->size());
  }

  std::string ownWarnings() const {
    return isFile(connection_.file("whole.log")) ? readFile(connection_.file("whole.log")) : "";
  }

  // Nothing if one of them lacks what the plugin needs to repeat it.
  std::optional<json::Array> repeatable(const std::string& warnings) const {
    json::Array records;
    if (backEnd_.ignoresWarnings && backEnd_.linkTimeArgv.empty()) return records;
    for (const std::string& line : split(warnings, "\n")) {
      records.push_back(parseJson(line, "a stored warning"));
      if (records.back().getAsObject()->empty()) return std::nullopt;
    }
    return records;
  }

  // The outcome has the CPU time that the compiler took after its front end.
  Outcome end(llvm::StringRef request, json::Value argument = nullptr) {
    Outcome outcome = connection_.end(request, std::move(argument));
    outcome.cpuMicroseconds -=
        std::min(outcome.cpuMicroseconds, *module_.get("cpu")->getAsUINT64());
    return outcome;
  }

  std::optional<Generated> reuse(CutOff cutOff) {
    std::optional<json::Array> warnings;
    const std::optional<Result> code =
        session_.cache->find(action(cutOff), [&](const Result& found) {
          return (warnings = repeatable(found.outputs[WarningsOutput])).has_value();
        });
    if (!code) return std::nullopt;
    Generated generated{end("skip", std::move(*warnings)), cutOff == CutOff::MergedModuleIr};
    if (generated.status == 0) writeFile(output_, code->outputs[ObjectOutput]);
    generated.cpuMicroseconds = code->cpuMicroseconds;
    return generated;
  }

  Generated whole() {
    if (digest_.empty()) {
      const Refusal refusal(Reason::ReadsFiles, "its assembly includes a file");
      explanation_.say("all of it", refusal.what());
      session_.tally().note(refusal);
      return {end("compile")};
    }
    if (std::optional<Generated> reused = reuse(CutOff::ModuleIr)) return *reused;
    explanation_.sayOfWhole();
    const Outcome outcome = end("compile");
    if (outcome.status != 0) return {outcome};
    if (const std::string warnings = ownWarnings(); repeatable(warnings))
      session_.cache->keep(action(CutOff::ModuleIr),
                           {{0, "", "", outcome.cpuMicroseconds}, {readFile(output_), warnings}});
    else
      session_.tally().note(
          Refusal(Reason::BackEndWarning, "only the compiler can repeat one of its warnings"));
    return {outcome};
  }

  // Only the compiler that has the source can say where an error is.
  Generated wholeAfter(const Outcome& failure) {
    Generated generated = whole();
    if (generated.status == 0 && session_.warnsOfCode)
      warn("compiled a module whole, since a piece failed\n  {}",
           failure.output.substr(0, failure.output.find('\n')));
    return generated;
  }

  Generated inPieces() {
    if (isSelfContained()) connection_.ask("advance", nullptr);
    json::Object listing = connection_.ask("cut", nullptr);
    Pieces pieces;
    std::set<std::string> known;
    while (!listing.getArray("pieces")->empty()) {
      std::vector<Result> results =
          generatePieces(session_, backEnd_, connection_, listing, pieces.objects.size());
      if (pieces.objects.empty()) explainPieces(explanation_, listing, results);
      for (const Result& result : results)
        if (result.status != 0) return wholeAfter(result);
      for (Result& result : results) pieces.add(std::move(result));
      if (isSelfContained()) listing = connection_.ask("join", calledFunctionsIn(pieces.objects));
      if (isSelfContained() && !listing.getArray("pieces")->empty())
        pieces = {};
      else
        listing = connection_.ask("define", newUndefinedSymbols(pieces.objects, known));
    }
    // A warning from before the cut is one that no piece has kept.
    const std::string lines = join(pieces.warnings, "\n");
    std::optional<json::Array> warnings = repeatable(lines);
    if (pieces.objects.empty() || !warnings || !ownWarnings().empty()) return whole();

    Generated generated{end("skip", std::move(*warnings)), true};
    if (generated.status != 0) return generated;
    generated.cpuMicroseconds += pieces.cpuMicroseconds;
    std::set<std::string> promoted;
    for (const json::Value& name : *listing.getArray("promoted"))
      promoted.emplace(*name.getAsString());
    mergeObjects(pieces.objects, promoted, output_);
    session_.cache->put(action(CutOff::MergedModuleIr),
                        {{0, "", "", generated.cpuMicroseconds}, {readFile(output_), lines}});
    return generated;
  }

  const Session& session_;
  const BackEnd& backEnd_;
  PluginConnection& connection_;
  std::string output_;
  json::Object module_;  // The plugin's answer to `digest`.
  std::string digest_;   // Empty if its IR does not decide its code.
  Explanation explanation_;
};

}  // namespace

Generated generate(const Session& session, const BackEnd& backEnd, PluginConnection& connection,
                   const std::string& output) {
  if (backEnd.refusal) session.tally().note(*backEnd.refusal);
  if (!connection.isOpen() || backEnd.refusal) return {connection.end("compile", nullptr)};
  return Generator(session, backEnd, connection, output).run();
}

std::vector<json::Value> likelyRequests(const BackEnd& backEnd) {
  std::vector<json::Value> requests;
  requests.emplace_back(json::Object{{"digest", digestRequestOf(backEnd)}});
  if (!mayBeCut(backEnd)) return requests;
  if (backEnd.plugin.mode == PluginMode::SelfContained)
    requests.emplace_back(json::Object{{"advance", nullptr}});
  requests.emplace_back(json::Object{{"cut", nullptr}});
  return requests;
}

// Each piece has a line table of its own, in which DWARF 5 gives a checksum as 16 plain bytes.
void restoreChecksums(const Generated& generated, const std::string& object) {
  constexpr size_t kSize = 16;
  if (generated.checksums.empty()) return;
  std::string bytes = readFile(object);
  for (const Section& section : readElf(object, {bytes, nullptr}, ElfDepth::Sections).sections) {
    if (section.name != ".debug_line") continue;
    for (size_t at = 0; at + kSize <= section.bytes.size(); ++at)
      if (const auto found = generated.checksums.find(section.bytes.substr(at, kSize));
          found != generated.checksums.end())
        std::ranges::copy(found->second, &bytes[section.bytes.data() - bytes.data() + at]);
  }
  writeFile(object, bytes);
}

}  // namespace fatlink::amdgpu
