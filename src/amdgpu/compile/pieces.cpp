#include "amdgpu/compile/pieces.h"

#include <algorithm>

#include "admission/job_slots.h"
#include "admission/limits.h"
#include "support/argv.h"

namespace fatlink::amdgpu {
namespace {

namespace json = llvm::json;

struct Piece {
  std::string name;  // Of its files, without an extension.
  std::string digest;
  uint64_t instructions = 0;
  uint64_t kernels = 0;
  Result* result = nullptr;
};

// A compiler takes about as long to start as to generate 500 instructions. There are more batches
// than processors because instructions foretell the time only roughly.
std::vector<std::vector<Piece>> batchesOf(std::vector<Piece> pieces, bool isForFarm) {
  constexpr uint64_t kLeastInstructions = 10'000;
  constexpr size_t kMostPieces = 500;
  constexpr unsigned kBatchesForFarm = 64;
  std::ranges::stable_sort(pieces, std::greater(), &Piece::instructions);
  uint64_t total = 0;
  for (const Piece& piece : pieces) total += piece.instructions;
  const uint64_t wanted =
      isForFarm ? kBatchesForFarm : std::max(8U, 2 * userLimits().jobsOrProcessors());
  const uint64_t full = std::max(kLeastInstructions, total / wanted);

  std::vector<std::vector<Piece>> batches;
  uint64_t filled = full;
  for (const Piece& piece : pieces) {
    if (filled >= full || batches.back().size() == kMostPieces) {
      batches.emplace_back();
      filled = 0;
    }
    batches.back().push_back(piece);
    filled += piece.instructions;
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

// clang -cc1 compiles its inputs one after another, each to an object beside it. A first round
// replaces each piece's bitcode instead.
Outcome generateBatch(const Session& session, const BackEnd& backEnd,
                      const PluginConnection& connection, const std::vector<Piece>& batch) {
  Action action = backEnd.action(CutOff::None, "", 0);
  action.outputs.clear();
  action.label = {.name = "pieces", .target = backEnd.target, .isAwaited = true};
  Strings files{"-x", "ir"};
  uint64_t instructions = 0;
  for (const Piece& piece : batch) {
    action.inputs.push_back({piece.name + ".bc", readFile(connection.file(piece.name + ".bc"))});
    append(action.outputs, {piece.name + ".o", piece.name + ".bc.log"});
    files.push_back(format("{}{}.bc", kActionDirectory, piece.name));
    instructions += piece.instructions + 1;
  }
  append(action.command.argv, files);
  if (!action.then.empty()) append(action.then, files);
  Result all = session.execute(action);
  for (size_t i = 0; i < batch.size(); ++i) {
    Result& result = *batch[i].result;
    if (all.status != 0) {
      result = {Outcome(all)};
      continue;
    }
    if (all.outputs[2 * i].empty())
      throw Refusal(Reason::ToolFailed, "{} wrote no object", all.tool);
    result = {{0, "", all.tool, all.cpuMicroseconds * (batch[i].instructions + 1) / instructions},
              {all.outputs[2 * i], all.outputs[(2 * i) + 1]}};
    session.cache->keep(backEnd.action(CutOff::PieceIr, batch[i].digest, batch[i].kernels), result);
  }
  return all;
}

}  // namespace

std::vector<Result> generatePieces(const Session& session, const BackEnd& backEnd,
                                   PluginConnection& connection, const json::Object& listing,
                                   size_t first) {
  const BackEnd own = forPieces(backEnd);
  const json::Array& records = *listing.getArray("pieces");
  std::vector<Result> results(records.size());
  std::vector<Piece> pieces;
  std::vector<Action> actions;
  for (const json::Value& record : records) {
    const json::Object& fields = *record.getAsObject();
    const Piece& piece = pieces.emplace_back(
        Piece{std::to_string(first + pieces.size()), fields.getString("digest")->str(),
              *fields.get("size")->getAsUINT64(), *fields.get("kernels")->getAsUINT64(),
              &results[pieces.size()]});
    actions.push_back(own.action(CutOff::PieceIr, piece.digest, piece.kernels));
  }
  session.cache->prefetch(actions);

  std::vector<Piece> missing;
  json::Array numbers;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (auto found = session.cache->find(actions[i])) {
      results[i] = std::move(*found);
    } else {
      missing.push_back(pieces[i]);
      numbers.push_back(first + i);
    }
  }
  if (missing.empty()) return results;
  connection.ask("write", std::move(numbers));
  const std::vector<std::vector<Piece>> batches = batchesOf(std::move(missing), session.hasFarm());
  connection.restWhile([&] {
    runUntilFailure(
        batches.size(),
        [&](size_t i) { return generateBatch(session, own, connection, batches[i]); },
        session.fanning());
  });
  return results;
}

void explainPieces(Explanation& explanation, const json::Object& listing,
                   const std::vector<Result>& results) {
  Strings names;
  Strings hashes;
  for (const json::Value& function : *listing.getArray("functions")) {
    names.emplace_back(*function.getAsObject()->getString("name"));
    hashes.push_back(hashOf({names.back(), function.getAsObject()->getString("hash")->str()}));
  }
  const json::Array& pieces = *listing.getArray("pieces");
  for (const json::Value& piece : pieces)
    hashes.emplace_back(*piece.getAsObject()->getString("digest"));
  explanation.setParts(hashes);

  const auto missing = std::ranges::count(results, false, &Result::isReused);
  if (missing == 0 || !Explanation::isWanted()) return;
  if (!explanation.commonReason().empty())
    return explanation.say(format("{} of {} pieces", missing, pieces.size()),
                           explanation.commonReason());
  for (size_t place = 0; place < pieces.size(); ++place) {
    if (results[place].isReused) continue;
    const json::Object& piece = *pieces[place].getAsObject();
    Strings roots;
    Strings changed;
    for (const json::Value& index : *piece.getArray("functions")) {
      const std::string name = demangle(names.at(*index.getAsUINT64()));
      if (std::ssize(roots) < *piece.getInteger("roots")) roots.push_back(name);
      if (!explanation.lastHad(hashes[*index.getAsUINT64()])) changed.push_back(name);
    }
    explanation.say(roots.empty() ? "the variables" : fewOf(roots),
                    explanation.lastHad(hashes[names.size() + place]) ? "the cache has dropped it"
                    : changed.empty()
                        ? "an attribute, a pragma, a line number or a variable changed"
                        : "new or changed code in " + fewOf(changed));
  }
}

}  // namespace fatlink::amdgpu
