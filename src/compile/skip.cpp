// A record holds the hashes of the dropped declarations. With debug information, the path and the
// checksum of each of the project's files follow.
#include "compile/skip.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MD5.h>

#include "support/argv.h"

namespace fatlink {
namespace {

constexpr size_t kHashSize = sizeof(uint64_t);

std::string checksumOf(const std::string& path) {
  llvm::MD5 hasher;
  hasher.update(readFile(path));
  const llvm::MD5::MD5Result sum = hasher.final();
  return {sum.begin(), sum.end()};
}

// A message that depends on a file names it, if only in a note.
bool namesAny(llvm::StringRef messages, const Strings& files) {
  return std::ranges::any_of(files, [&](auto& file) { return messages.contains(fileName(file)); });
}

// What a voucher must have seen too: all up to the last new declaration, and which ones are gone.
// Empty if the dropped declarations are those of the known hashes.
std::string changeOf(std::string_view knownHashes, const ReachedCode& code) {
  std::set<uint64_t> known;
  std::set<uint64_t> gone;
  for (size_t at = 0; at + kHashSize <= knownHashes.size(); at += kHashSize) {
    const uint64_t hash = llvm::support::endian::read64le(&knownHashes[at]);
    known.insert(hash);
    gone.insert(hash & ReachedCode::kHashOfText);
  }
  std::string change;
  for (const ReachedCode::Dropped& each : code.dropped) {
    if (!known.contains(each.hash)) change = each.prefix;
    gone.erase(each.hash & ReachedCode::kHashOfText);
  }
  for (const uint64_t hash : gone) change += format(" {:x}", hash);
  return change;
}

}  // namespace

std::unique_ptr<Skip> Skip::of(const Session& session, const Places& places, Action flags,
                               const Preprocessed& preprocessed) {
  std::unique_ptr<Skip> skip(new Skip(session, places, std::move(flags)));
  Strings parts;
  const auto addFiles = [&](const Strings& files) {
    for (const std::string& file : files) parts.push_back(places.hide(file));
  };
  addFiles(preprocessed.listed);
  for (const Bytes& text : preprocessed.texts) {
    std::optional<ReachedCode> code =
        ReachedCode::of(text, session.toolchain().includePath, preprocessed.habits);
    if (!code) return nullptr;
    parts.push_back(code->digest);
    addFiles(code->projectFiles + code->systemFiles);
    skip->projectFiles_.insert(code->projectFiles.begin(), code->projectFiles.end());
    skip->halves_.push_back(std::move(*code));
  }
  skip->digest_ = hashOf(parts);
  skip->recordsPositions_ = preprocessed.habits.recordsPositions;
  skip->reseal_ = preprocessed.reseal;
  return skip;
}

std::string Skip::record() const {
  Strings parts;
  for (const ReachedCode& half : halves_) {
    std::string& hashes = parts.emplace_back(half.dropped.size() * kHashSize, '\0');
    for (size_t i = 0; i < half.dropped.size(); ++i)
      llvm::support::endian::write64le(&hashes[i * kHashSize], half.dropped[i].hash);
  }
  parts = {packList(parts)};
  if (recordsPositions_)
    for (const std::string& file : projectFiles_)
      append(parts, {places_.hide(file), checksumOf(file)});
  return packList(parts);
}

bool Skip::adopt(std::string_view record, const Strings& changed, std::string& output,
                 const std::string& messages) {
  const Strings parts = unpackList(record).value_or(Strings());
  if (!expected_.empty() || parts.size() % 2 == 0 || namesAny(messages, changed) ||
      (recordsPositions_ && !updateChecksums({parts.begin() + 1, parts.end()}, changed, output)))
    return false;
  if (isVouchedFor(parts.front())) return true;
  expected_ = hashOf({hashOfBytes(output), messages});
  return false;
}

// DWARF 5 has a checksum as 16 bytes, which nothing else repeats by chance.
bool Skip::updateChecksums(const Strings& recorded, const Strings& changed,
                           std::string& output) const {
  for (const std::string& file : changed) {
    const auto name = std::ranges::find(recorded, places_.hide(file));
    if (name == recorded.end() || name + 1 == recorded.end() || !isFile(file) ||
        std::ranges::count(recorded, name[1]) != 1 || contains(recorded, checksumOf(file)))
      return false;
    output = replaceAll(output, name[1], checksumOf(file));
  }
  if (reseal_) reseal_(output);
  return true;
}

// Of several compiles that need the same voucher, the first becomes it and the others wait. If it
// could not vouch, they do not wait for each other.
bool Skip::isVouchedFor(std::string_view knownHashes) {
  const Strings known = unpackList(knownHashes).value_or(Strings());
  Strings changes;
  for (size_t half = 0; half < halves_.size(); ++half)
    changes.push_back(changeOf(half < known.size() ? known[half] : "", halves_[half]));
  if (std::ranges::all_of(changes, &std::string::empty)) return true;

  ActionCache& cache = *session_.cache;
  voucher_ = voucher_.under(CutOff::Voucher, hashOf(changes), {});
  std::unique_ptr<FileLock> turn = cache.lock(voucher_);
  if (cache.peek(voucher_)) return true;
  const Strings subject = Strings{voucher_.tool, voucher_.digest} + voucher_.command.argv;
  if (!cache.hint(Hint::HasTriedToVouch, subject)) turn_ = std::move(turn);
  cache.setHint(Hint::HasTriedToVouch, subject, {});
  return false;
}

void Skip::vouchIfAlike(const std::string& output, const std::string& messages) {
  const auto warnsOfHeader = [&](const ReachedCode& half) {
    return namesAny(messages, {half.projectFiles.begin() + 1, half.projectFiles.end()});
  };
  if (expected_ == hashOf({hashOfBytes(output), messages}) &&
      std::ranges::none_of(halves_, warnsOfHeader))
    session_.cache->put(voucher_, {});
}

}  // namespace fatlink
