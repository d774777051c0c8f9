// The results of actions, and hints, in a store. Only this class turns either into a key.
#pragma once

#include <atomic>
#include <cstdint>

#include "action/action.h"
#include "action/tally.h"
#include "support/sizes.h"

namespace fatlink {

// What earlier compiles have found out. A hint may change how long a compile takes and what
// FATLINK_EXPLAIN says, but never a byte of a result.
enum class Hint : uint8_t {
  Toolchain,        // A build's, for its steps. They check it against its id.
  LastCompile,      // Of a source for an architecture.
  Parts,            // The hashes of a module's pieces and functions.
  HasPieces,        // A source's front end is better run here than sent away.
  HeaderClaims,     // The sources that could share a precompiled header.
  QuietCompiles,    // How many in a row have printed nothing.
  SourcePrints,     // A source had messages last time.
  KernelText,       // That of a source whose IR is worth a look, as long as it is unchanged.
  FirstInput,       // What the front end read in the last compile that took no such look.
  HasTriedToVouch,  // A compile has set out to check some new declarations.
  Memory,           // The profile of a step.
  // These two are facts about this machine, which are checked before each use and kept private.
  Resolution,  // A toolchain, and the paths from which it follows.
  Identity,    // The hash of a large file of a certain status.
};

// The variables that decide the language and the colours of a compiler's messages.
std::string styleOfMessages();

// One for each command. All of it may be called from several threads.
class ActionCache {
 public:
  explicit ActionCache(std::unique_ptr<Store> store) : store_(std::move(store)) {}

  // These two count towards the tally and the statistics. A result that `accepts` rejects is a
  // miss. Only the result of a sealed action, or of one with a cut-off, can be kept.
  std::optional<Result> find(const Action& action,
                             const std::function<bool(Result&)>& accepts = {});
  void keep(const Action& action, const Result& result);
  // These two count for nothing: they are for probes, and for a second key of a result.
  std::optional<Result> peek(const Action& action);
  bool put(const Action& action, const Result& result);

  // Spares the actions that are about to be looked for a round trip each.
  void prefetch(const std::vector<Action>& actions);

  // For an action with CutOff::Footprint, which gets its digest here. The first tries the newest
  // few footprints that were kept for it.
  std::optional<Result> findByFootprint(Action action,
                                        const std::function<bool(std::string_view)>& holds,
                                        const std::function<bool(Result&)>& accepts = {});
  void putByFootprint(Action action, const std::string& footprint, const Result& result);

  // Waits until no other process holds it. Null if nothing is kept for others to find.
  std::unique_ptr<FileLock> lock(const Action& action) { return store_->lock(keyOf(action)); }

  bool canKeep() { return store_->canKeep(); }
  uint64_t kernelsSoFar() const { return kernels_; }  // Those that were found or kept.

  // The hash of a file's contents, or "" if there is none. A large one is hashed once a machine.
  std::string identityOf(const std::string& path);

  // For an action with CutOff::FilesRead, and for one that builds a tool of fatlink's own.
  StoredFile file(const Action& action, const FileMaker& make, const IncludePath& includePath);
  std::string tool(const Action& action, const FileMaker& make);
  bool hasTool(const Action& action) { return privateStore().hasFile(keyOf(action)); }
  bool canKeepTools() { return privateStore().canKeep(); }
  Action withDeletedToolsReachable(Action action);

  std::optional<Strings> hint(Hint kind, const Strings& subject);
  void setHint(Hint kind, const Strings& subject, const Strings& value);

  // A step that knows how it went last time, and that ends up in the tally and the statistics.
  Step step(const StepLabel& label, std::optional<Profile> last = {});

  // The same record for a step that went to the farm. It has no result if it came back undone.
  void noteFarmStep(const StepLabel& label, const std::optional<Result>& result);

  // Calls `ask`, which has a compiler say what it would do, once a job is free. Nothing watches it,
  // so after a few seconds it counts as suspended and holds nobody up.
  template <class Ask>
  auto inTurn(const Ask& ask) {
    Step question = step({"question"}, kQuestion);
    return question.complete([&] {
      question.awaitTurn();
      return ask();
    });
  }

  Tally& tally() { return tally_; }
  void finish(const Strings& argv) { tally_.finish(argv, *store_); }

 private:
  static constexpr Profile kQuestion{.peak = 80 * kMiB, .hold = 100'000};  // As clang starts.

  Store& privateStore();
  std::pair<Store&, Shelf> homeOf(Hint kind);
  Store& homeOf(const Action& action);
  void noteFootprint(const std::string& list, const std::string& footprint, Where where);

  std::unique_ptr<Store> store_;
  std::once_flag privateStoreOpened_;
  std::unique_ptr<Store> privateStore_;
  std::atomic<uint64_t> kernels_ = 0;
  Tally tally_;
};

}  // namespace fatlink
