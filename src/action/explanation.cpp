#include "action/explanation.h"

#include "support/argv.h"

namespace fatlink {
namespace {

constexpr size_t kMostLines = 6;
constexpr size_t kMostNames = 3;
constexpr size_t kLongestName = 80;

Strings onlyInFirst(const Strings& first, const Strings& second) {
  Strings found;
  for (const std::string& flag : first)
    if (!contains(second, flag) && !contains(found, flag)) found.push_back(flag);
  return found;
}

Strings ownerOf(const Session& session, const std::string& source, const std::string& half) {
  return {session.toolchain().build, format("{} for {}", absolutePath(source), half)};
}

std::string changeOfFlags(const Strings& earlier, const Strings& flags) {
  const Strings added = onlyInFirst(flags, earlier);
  const Strings removed = onlyInFirst(earlier, flags);
  Strings changes;
  if (!added.empty()) changes.push_back("now " + fewOf(added));
  if (!removed.empty()) changes.push_back("no longer " + fewOf(removed));
  return changes.empty() ? "" : "flags changed: " + join(changes, ", ");
}

}  // namespace

Explanation::Explanation(const Session& session, std::string subject, const Action& action,
                         std::string digest)
    : session_(session), subject_(std::move(subject)), digest_(std::move(digest)) {
  const Strings owner{session.toolchain().build, subject_};
  const Strings last =
      isWanted() ? session.cache->hint(Hint::LastCompile, owner).value_or(Strings()) : Strings();
  const Strings flags = action.command.argv + action.then;
  session.cache->setHint(Hint::LastCompile, owner, {action.tool, join(flags, "\n"), digest_});
  session.tally().noteExplained(subject_);
  if (last.size() != 3) {
    commonReason_ = "the cache has no earlier compile of it by this compiler";
    return;
  }
  lastDigest_ = last[2];
  commonReason_ = changeOfFlags(split(last[1], "\n"), flags);
  if (commonReason_.empty() && last[0] != action.tool)
    commonReason_ = "fatlink or the toolchain changed";
}

Explanation::~Explanation() {
  if (lines_ > kMostLines)
    std::fprintf(stderr, "fatlink: %s: compiling %zu more\n", subject_.c_str(),
                 lines_ - kMostLines);
}

std::string Explanation::recordOf(const Session& session, const std::string& source) {
  Strings record;
  for (const std::string& half :
       valuesAfter(session.tally().explained(), absolutePath(source) + " for "))
    append(record,
           {half, packList(session.cache->hint(Hint::LastCompile, ownerOf(session, source, half))
                               .value_or(Strings()))});
  return packList(record);
}

void Explanation::repeat(const Session& session, const std::string& source,
                         std::string_view record) {
  const Strings halves = unpackList(record).value_or(Strings());
  for (size_t i = 0; i + 1 < halves.size(); i += 2)
    session.cache->setHint(Hint::LastCompile, ownerOf(session, source, halves[i]),
                           unpackList(halves[i + 1]).value_or(Strings()));
}

// The hashes outlive the record of the last compile, because reused code is not taken apart again.
void Explanation::setParts(const Strings& hashes) {
  session_.cache->setHint(Hint::Parts, {digest_}, {join(hashes, " ")});
  if (!isWanted() || !commonReason_.empty()) return;
  const std::optional<Strings> earlier = session_.cache->hint(Hint::Parts, {lastDigest_});
  if (!earlier) commonReason_ = "the cache has no parts of its last compile";
  for (const std::string& hash : split(join(earlier.value_or(Strings()), ""), " "))
    lastParts_.insert(hash);
}

void Explanation::say(const std::string& what, const std::string& why) {
  if (isWanted() && ++lines_ <= kMostLines)
    std::fprintf(stderr, "fatlink: %s: compiling %s: %s\n", subject_.c_str(), what.c_str(),
                 why.c_str());
}

void Explanation::sayOfWhole(const std::string& change) {
  say("all of it", !commonReason_.empty() ? commonReason_
                   : lastDigest_ == digest_
                       ? "the cache has dropped it, or it has a warning that cannot be stored"
                       : change);
}

std::string fewOf(const Strings& names) {
  Strings shown(names.begin(), names.begin() + std::min<ptrdiff_t>(std::ssize(names), kMostNames));
  for (std::string& name : shown)
    if (name.size() > kLongestName) name = name.substr(0, kLongestName) + "...";
  const size_t more = names.size() - shown.size();
  return join(shown, ", ") + (more == 0 ? "" : format(" and {} more", more));
}

}  // namespace fatlink
