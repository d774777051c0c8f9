#include "amdgpu/compile/pieces.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "amdgpu/compile/explanation.h"
#include "amdgpu/compile/merge.h"
#include "amdgpu/object.h"
#include "core/job_slots.h"
#include "support/argv.h"
#include "support/json.h"
#include "support/stopwatch.h"

namespace fatlink::amdgpu {
namespace {

namespace json = llvm::json;

struct Piece {
  size_t number = 0;
  ActionKey key;
  uint64_t instructions = 0;
  uint64_t kernels = 0;
  StoredCode code;
};

std::string warningsIn(const std::string& log) { return isFile(log) ? readFile(log) : ""; }

// The stored warnings, or nothing if one of them lacks what the plugin needs to repeat it. The
// whole module must then be compiled.
std::optional<json::Array> repeatableWarnings(const BackEnd& backEnd, const Strings& lines) {
  json::Array records;
  for (const std::string& line :
       backEnd.ignoresWarnings&& backEnd.linkTimeArgv.empty() ? Strings() : lines) {
    records.push_back(parseJson(line, "a stored warning"));
    if (records.back().getAsObject()->empty()) return std::nullopt;
  }
  return records;
}

// A compiler takes about as long to start as to generate 500 instructions. There are more batches
// than processors because instructions foretell the time only roughly.
std::vector<std::vector<Piece*>> batchesOf(std::vector<Piece*> pieces) {
  constexpr uint64_t kLeastInstructions = 10'000;
  constexpr size_t kMostPieces = 500;
  std::ranges::stable_sort(pieces, std::greater(), &Piece::instructions);
  uint64_t total = 0;
  for (const Piece* piece : pieces) total += piece->instructions;
  const uint64_t wanted = std::max(8U, 2 * std::thread::hardware_concurrency());
  const uint64_t full = std::max(kLeastInstructions, total / wanted);

  std::vector<std::vector<Piece*>> batches;
  uint64_t filled = full;
  for (Piece* piece : pieces) {
    if (filled >= full || batches.back().size() == kMostPieces) {
      batches.emplace_back();
      filled = 0;
    }
    batches.back().push_back(piece);
    filled += piece->instructions;
  }
  return batches;
}

BackEnd forPieces(BackEnd backEnd) {
  if (backEnd.plugin.mode == PluginMode::SelfContained)
    backEnd.plugin.options.emplace_back(backEnd.linkTimeArgv.empty() ? "-fatlink-round=only"
                                                                     : "-fatlink-round=first");
  backEnd.plugin.mode = PluginMode::Piece;
  // This would drop a function that only other pieces use, and the cutter has done its work.
  Strings& argv = backEnd.argv;
  for (auto option = argv.end();
       (option = std::ranges::find(argv, "-amdgpu-internalize-symbols")) != argv.end();)
    argv.erase(option - 1, option + 1);
  const Strings contraction = valuesAfter(argv, "-ffp-contract=");
  if (!contraction.empty() && contraction.back() == "fast" && backEnd.linkTimeArgv.empty())
    backEnd.plugin.options.emplace_back("-fatlink-contract");
  return backEnd;
}

// clang -cc1 compiles its inputs one after another, each to an object beside it.
Outcome generateBatch(const Session& session, const BackEnd& backEnd, const Dialogue& dialogue,
                      const std::vector<Piece*>& batch) {
  const auto file = [&](const Piece* piece, std::string_view extension) {
    return dialogue.file(format("{}{}", piece->number, extension));
  };
  const auto run = [&](const Strings& compiler) {
    Command command{session.launcher + compiler + Strings{"-x", "ir"}};
    for (const Piece* piece : batch) command.argv.push_back(file(piece, ".bc"));
    return session.attempt(command, Output::Capture);
  };
  uint64_t instructions = 1;
  for (const Piece* piece : batch) instructions += piece->instructions;
  const Stopwatch stopwatch;
  Outcome outcome = run(backEnd.argv + backEnd.plugin.cc1Flags());
  // A first round has replaced each piece's bitcode.
  const Plugin second{backEnd.plugin.path, PluginMode::Piece, {}, {"-fatlink-round=second"}};
  if (outcome.status == 0 && !backEnd.linkTimeArgv.empty())
    outcome = run(backEnd.linkTimeArgv + second.cc1Flags());
  if (outcome.status != 0) return outcome;
  const uint64_t milliseconds = stopwatch.milliseconds();
  for (Piece* piece : batch) {
    piece->code = {readFile(file(piece, ".o")), warningsIn(file(piece, ".bc.log")),
                   milliseconds * piece->instructions / instructions};
    putCode(piece->key, piece->code, piece->kernels);
  }
  return outcome;
}

// Appends the pieces of an answer, with their code. Returns what a compiler that failed has said.
std::optional<std::string> addPieces(const Session& session, const BackEnd& backEnd,
                                     Dialogue& dialogue, const std::string& moduleDigest,
                                     const json::Object& listing, std::vector<Piece>& pieces) {
  const BackEnd pieceBackEnd = forPieces(backEnd);
  const ActionKey base = pieceBackEnd.key(session.toolchain());
  const json::Array& records = *listing.getArray("pieces");
  const bool isFirstRound = pieces.empty();
  pieces.reserve(pieces.size() + records.size());
  std::vector<Piece*> missing;
  std::vector<size_t> numbers;
  for (const json::Value& record : records) {
    const json::Object& fields = *record.getAsObject();
    Piece& piece = pieces.emplace_back(
        Piece{pieces.size(), ActionKey(base).add(std::string_view(*fields.getString("digest"))),
              static_cast<uint64_t>(*fields.getInteger("size")),
              static_cast<uint64_t>(*fields.getInteger("kernels"))});
    if (std::optional<StoredCode> code = findCode(piece.key)) {
      piece.code = std::move(*code);
      countReuse(piece.code, piece.kernels);
    } else {
      missing.push_back(&piece);
      numbers.push_back(piece.number);
    }
  }
  if (isFirstRound) explainPieces(session.toolchain(), backEnd, moduleDigest, listing, numbers);
  if (missing.empty()) return std::nullopt;

  dialogue.ask("write", numbers);
  const std::vector<std::vector<Piece*>> batches = batchesOf(missing);
  std::vector<Outcome> outcomes(batches.size());
  std::atomic<bool> failed = false;
  runInParallel(batches.size(), [&](size_t index) {
    if (!failed) outcomes[index] = generateBatch(session, pieceBackEnd, dialogue, batches[index]);
    if (outcomes[index].status != 0) failed = true;
  });
  for (const Outcome& outcome : outcomes)
    if (outcome.status != 0) return outcome.output;
  return std::nullopt;
}

// A module as the front end left it.
struct FrontEndOutput {
  std::string digest;  // Empty if its IR does not decide its code.
  uint64_t kernels = 0;
  std::string object;  // The file that the compiler is to write.
};

ActionKey moduleKey(const Session& session, const BackEnd& backEnd, const FrontEndOutput& module,
                    bool merged) {
  return backEnd.key(session.toolchain()).add(merged ? "merged" : "whole").add(module.digest);
}

// Ends the dialogue if the store has the module's code and its warnings can be repeated.
std::optional<Generated> reuseModule(const Session& session, const BackEnd& backEnd,
                                     Dialogue& dialogue, const FrontEndOutput& module,
                                     bool merged) {
  const std::optional<StoredCode> code = findCode(moduleKey(session, backEnd, module, merged));
  if (!code) return std::nullopt;
  std::optional<json::Array> warnings = repeatableWarnings(backEnd, split(code->warnings, "\n"));
  if (!warnings) return std::nullopt;
  const Outcome outcome = dialogue.end("skip", std::move(*warnings));
  if (outcome.status == 0) writeFile(module.object, code->object);
  countReuse(*code, module.kernels);
  recordReuse(session.toolchain(), backEnd, module.digest);
  return {{outcome, merged, code->milliseconds}};
}

Generated generateWhole(const Session& session, const BackEnd& backEnd, Dialogue& dialogue,
                        const FrontEndOutput& module) {
  if (const auto reused = reuseModule(session, backEnd, dialogue, module, /*merged=*/false))
    return *reused;
  explainWhole(session.toolchain(), backEnd, module.digest);
  const Stopwatch stopwatch;
  Outcome outcome = dialogue.end("compile");
  if (outcome.status == 0 && !module.digest.empty())
    putCode(
        moduleKey(session, backEnd, module, /*merged=*/false),
        {readFile(module.object), warningsIn(dialogue.file("whole.log")), stopwatch.milliseconds()},
        module.kernels);
  return {outcome, false, stopwatch.milliseconds()};
}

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

// Naming every piece costs several times as much as naming the module, and most edits of a header
// leave a module unchanged. So the store keeps the merged object too.
Generated generatePieces(const Session& session, const BackEnd& backEnd, Dialogue& dialogue,
                         const FrontEndOutput& module) {
  if (const auto reused = reuseModule(session, backEnd, dialogue, module, /*merged=*/true))
    return *reused;
  const bool isSelfContained = backEnd.plugin.mode == PluginMode::SelfContained;
  if (isSelfContained) dialogue.ask("advance");
  json::Object answer = dialogue.ask("cut");
  std::vector<Piece> pieces;
  std::vector<Object> objects;
  std::set<std::string> known;
  Strings lines;
  uint64_t milliseconds = 0;
  while (!answer.getArray("pieces")->empty()) {
    if (const auto failure = addPieces(session, backEnd, dialogue, module.digest, answer, pieces)) {
      // Only the compiler that has the source can say where an error is.
      Generated whole = generateWhole(session, backEnd, dialogue, module);
      if (whole.outcome.status == 0)
        warn("compiled a module whole, since a piece failed\n  {}",
             failure->substr(0, failure->find('\n')));
      return whole;
    }
    while (objects.size() < pieces.size()) {
      const StoredCode& code = pieces[objects.size()].code;
      objects.push_back(readElfObject("a piece", code.object));
      milliseconds += code.milliseconds;
      // The copies of one function each give its warnings.
      const Strings earlier = lines;
      for (const std::string& line : split(code.warnings, "\n"))
        if (!contains(earlier, line)) lines.push_back(line);
    }
    if (isSelfContained) {
      answer = dialogue.ask("join", calledFunctionsIn(objects));
      if (answer.get("pieces") != nullptr) {
        pieces.clear();
        objects.clear();
        lines.clear();
        milliseconds = 0;
        continue;
      }
    }
    answer = dialogue.ask("define", newUndefinedSymbols(objects, known));
  }
  std::optional<json::Array> warnings = repeatableWarnings(backEnd, lines);
  // A warning from before the cut is one that no piece has kept.
  if (pieces.empty() || !warnings || !warningsIn(dialogue.file("whole.log")).empty())
    return generateWhole(session, backEnd, dialogue, module);

  std::set<std::string> promoted;
  for (const json::Value& name : *answer.getArray("promoted"))
    promoted.emplace(*name.getAsString());
  const Outcome outcome = dialogue.end("skip", std::move(*warnings));
  if (outcome.status != 0) return {outcome};
  mergeObjects(objects, promoted, module.object);
  const StoredCode code{readFile(module.object), join(lines, "\n"), milliseconds};
  putCode(moduleKey(session, backEnd, module, /*merged=*/true), code, 0);
  return {outcome, true, milliseconds};
}

}  // namespace

std::optional<StoredCode> findCode(const ActionKey& key) {
  std::optional<Strings> parts = store().find(key);
  if (!parts) return std::nullopt;
  return {{std::move(parts->at(0)), std::move(parts->at(1)), std::stoull(parts->at(2))}};
}

void putCode(const ActionKey& key, const StoredCode& code, uint64_t kernels) {
  store().put(key, {code.object, code.warnings, std::to_string(code.milliseconds)});
  store().count(Counter::KernelsCompiled, kernels);
}

void countReuse(const StoredCode& code, uint64_t kernels) {
  store().count(Counter::KernelsReused, kernels);
  store().count(Counter::MillisecondsSaved, code.milliseconds);
}

Generated generate(const Session& session, const BackEnd& backEnd, Dialogue& dialogue,
                   const std::string& output) {
  if (!dialogue.isOpen() || !backEnd.isRepeatable()) return {dialogue.end("compile")};
  const json::Object answer =
      dialogue.ask("digest", contains(backEnd.argv, "-emit-obj") || !backEnd.linkTimeArgv.empty());
  Strings kernels;
  for (const json::Value& name : *answer.getArray("kernels"))
    kernels.emplace_back(*name.getAsString());
  const FrontEndOutput module{answer.getString("digest").value_or("").str(), kernels.size(),
                              output};
  const Strings levels = valuesAfter(backEnd.argv, "-O");
  // Without the optimiser no copy is inlined, and a debugger wants each function once.
  const bool mayCut = !module.digest.empty() && !levels.empty() && levels.back() != "0" &&
                      (backEnd.plugin.mode == PluginMode::Object ||
                       backEnd.plugin.mode == PluginMode::SelfContained);
  Generated generated =
      (mayCut ? generatePieces : generateWhole)(session, backEnd, dialogue, module);
  generated.isRepeatable = !module.digest.empty();
  generated.kernels = std::move(kernels);
  return generated;
}

}  // namespace fatlink::amdgpu
