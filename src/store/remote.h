// A command's end of the remote cache.
#pragma once

#include <cstdint>
#include <mutex>

#include "store/helper.h"

namespace fatlink {

constexpr const char* kRemoteCache = "FATLINK_REMOTE_CACHE";
constexpr const char* kRemoteReadOnly = "FATLINK_REMOTE_READONLY";

// A request starts with one of these words. A reply starts with a warning, which is mostly empty,
// and the number of transfers that have failed since the last reply.
constexpr std::string_view kGetRequest = "get";      // Keys. The reply has an entry or "" for each.
constexpr std::string_view kPutRequest = "put";      // A key and its entry. There is no reply.
constexpr std::string_view kLeaveRequest = "leave";  // Gives uploads a moment, if no other will.
constexpr std::string_view kFlushRequest = "flush";  // Waits for all uploads.
constexpr Socket::Patience kHelperBeat(100);

// Throws if FATLINK_REMOTE_CACHE is no URL of a known kind.
void checkRemoteUrl();

// No failure here fails a command. All of it may be called from several threads.
class RemoteCache {
 public:
  static bool isSet();

  // Returns the bytes of each key's entry, or "".
  Strings get(const Strings& keys);
  // Returns before the server has it.
  void put(const std::string& key, const std::string& entry);
  // These two return the number of failed transfers that this command was told of.
  uint64_t leave();
  uint64_t flush();

 private:
  bool connect(bool mayStart);
  Strings ask(const Strings& request);
  void giveUp();

  std::mutex mutex_;
  std::optional<Helper> helper_;  // Empty until the first attempt to connect.
  Socket socket_;
  uint64_t failures_ = 0;
};

}  // namespace fatlink
