#include "admission/ledger.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <llvm/Support/Errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <climits>
#include <filesystem>

#include "admission/machine.h"
#include "store/directories.h"
#include "support/error.h"
#include "support/process.h"
#include "support/process_tree.h"

namespace fatlink {
namespace {

// The file's name holds it, so that two versions of fatlink never misread each other.
constexpr int kLedgerLayout = 1;
constexpr uint64_t kPlaces = 2048;
constexpr size_t kKinds = 251;

// Every step writes its entry at least this often, in microseconds.
constexpr uint64_t kBeat = 100'000;
constexpr uint64_t kMayBeDead = 3 * kBeat;
constexpr uint64_t kIsSuspended = 20 * kBeat;

const uint64_t kProcessStarted = monotonicMicroseconds();

uint64_t identityOfProcess(int pid) {
  struct stat space{};
  stat("/proc/self/ns/pid", &space);
  return (uint64_t{space.st_ino} << 32) + pid;
}

// Anyone may make files in /dev/shm, so one that is not the user's own is not trusted. Space is
// taken now, since a write to a mapped file cannot fail in an orderly way.
int openLedgerFile(size_t size) {
  const std::string directory = runtimeDirectory();
  std::error_code ignored;
  std::filesystem::create_directories(directory, ignored);
  const std::string path = format("{}/fatlink-{}-steps-{}", directory, geteuid(), kLedgerLayout);
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  struct stat status{};
  int error = file < 0 || fstat(file, &status) != 0 ? errno
              : status.st_uid != geteuid()          ? EPERM
                                                    : 0;
  if (error == 0 && std::cmp_less(status.st_size, size)) error = posix_fallocate(file, 0, size);
  if (error == 0) return file;
  if (file >= 0) close(file);
  warn(
      "cannot share jobs and memory with other fatlink processes through {}: {}\n"
      "  set FATLINK_RUNTIME_DIR to a writable directory on this machine",
      path, llvm::sys::StrError(error));
  return -1;
}

}  // namespace

// All zeros is an empty one.
struct Ledger::Table {
  // A value that other processes read while it is written. They may see a mix of two versions.
  template <class Value>
  struct Shared {
    using Words = std::array<uint64_t, sizeof(Value) / sizeof(uint64_t)>;

    Value load() const {
      Words copy;
      for (size_t i = 0; i < copy.size(); ++i) copy[i] = words[i];
      return std::bit_cast<Value>(copy);
    }

    // The first word is written last, so that it can say whether the rest is valid.
    void store(const Value& value) {
      const auto copy = std::bit_cast<Words>(value);
      for (size_t i = copy.size(); i-- > 0;) words[i] = copy[i];
    }

    std::array<std::atomic<uint64_t>, sizeof(Value) / sizeof(uint64_t)> words;
  };

  struct KindOfStep {
    uint64_t kind;
    Profile profile;
  };

  std::atomic<uint32_t> generation;
  std::atomic<uint32_t> used;  // No later place has ever been claimed.
  std::array<Shared<KindOfStep>, kKinds> kinds;
  std::array<Shared<Entry>, kPlaces> entries;
};

uint64_t monotonicMicroseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

uint64_t processStarted() { return kProcessStarted; }

Entry entryOfThisProcess() {
  static const Entry entry{.process = identityOfProcess(getpid()),
                           .processorScope = processorScope(),
                           .memoryScope = memoryScope(),
                           .commandStarted = kProcessStarted};
  return entry;
}

// A wrapper may clear the environment, so no variable could say this.
bool isInsideStep() {
  static const bool isInside = [] {
    std::set<uint64_t> running;
    for (const Entry& entry : Ledger::instance().entries())
      if (entry.holdsMemory()) running.insert(entry.process);
    return !running.empty() && std::ranges::any_of(ancestors(), [&](int pid) {
      return running.contains(identityOfProcess(pid));
    });
  }();
  return isInside;
}

Ledger& Ledger::instance() {
  static Ledger ledger;
  return ledger;
}

Ledger::Ledger()
    : file_(openLedgerFile(sizeof(Table))),
      table_(static_cast<Table*>(mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE,
                                      MAP_SHARED | (file_ < 0 ? MAP_ANONYMOUS : 0), file_, 0))) {
  if (table_ == MAP_FAILED) fail("cannot map the table of steps: {}", llvm::sys::StrError());
}

bool Ledger::setLock(uint64_t place, short type) const {
  const struct flock lock{
      .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(place), .l_len = 1};
  return file_ < 0 || fcntl(file_, F_SETLK, &lock) == 0;
}

uint64_t Ledger::claim() {
  const std::scoped_lock lock(mutex_);
  uint64_t place = 0;
  while (place < kPlaces && (table_->entries[place].words[0] != Entry::Free ||
                             own_.contains(place) || !setLock(place, F_WRLCK)))
    ++place;
  if (place == kPlaces) return place;
  own_.insert(place);
  for (uint32_t used = table_->used; used <= place;)
    table_->used.compare_exchange_strong(used, place + 1);
  return place;
}

void Ledger::release(uint64_t place) {
  if (place == kPlaces) return;
  const std::scoped_lock lock(mutex_);
  table_->entries[place].words[0] = Entry::Free;
  setLock(place, F_UNLCK);
  own_.erase(place);
  announceChange();
}

void Ledger::publish(const Entry& entry) {
  Entry beating = entry;
  beating.heartbeat = monotonicMicroseconds();
  if (entry.place != kPlaces) table_->entries[entry.place].store(beating);
}

bool Ledger::removeIfDead(uint64_t place) {
  const std::scoped_lock lock(mutex_);
  if (own_.contains(place) || !setLock(place, F_WRLCK)) return false;
  table_->entries[place].words[0] = Entry::Free;
  setLock(place, F_UNLCK);
  return true;
}

std::vector<Entry> Ledger::entries(uint64_t except) {
  std::vector<Entry> all;
  const uint64_t now = monotonicMicroseconds();
  for (uint64_t place = 0; place < std::min<uint64_t>(table_->used, kPlaces); ++place) {
    if (place == except || table_->entries[place].words[0] == Entry::Free) continue;
    Entry entry = table_->entries[place].load();
    // A file on a disk may be from before the machine started, and its times with it.
    const uint64_t silence = std::max(now, entry.heartbeat) - std::min(now, entry.heartbeat);
    if (entry.state == Entry::Free || (silence > kMayBeDead && removeIfDead(place))) continue;
    if (silence > kIsSuspended) entry.set(Entry::Suspended, true);
    all.push_back(entry);
  }
  return all;
}

uint32_t Ledger::generation() const { return table_->generation; }

// std::atomic's own wait and notify do not reach other processes.
void Ledger::announceChange() {
  ++table_->generation;
  syscall(SYS_futex, &table_->generation, FUTEX_WAKE, INT_MAX);
}

void Ledger::awaitChange(uint32_t seen) {
  const timespec most{0, 1000 * kBeat};
  syscall(SYS_futex, &table_->generation, FUTEX_WAIT, seen, &most);
}

std::optional<Profile> Ledger::profileOf(uint64_t kind) const {
  const Table::KindOfStep known = table_->kinds[kind % kKinds].load();
  return known.kind == kind ? std::optional(known.profile) : std::nullopt;
}

void Ledger::learn(uint64_t kind, const Profile& profile) {
  table_->kinds[kind % kKinds].store(
      {kind, profileOf(kind).value_or(profile).movedTowards(profile)});
}

}  // namespace fatlink
