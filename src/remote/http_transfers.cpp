// Transfers over HTTP, on a thread of their own.
#include <curl/curl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "remote/server_address.h"
#include "remote/transfers.h"
#include "store/entry.h"
#include "support/error.h"

namespace fatlink::remote {
namespace {

constexpr long kSecondsToConnect = 5;
constexpr long kSecondsStalled = 10;
constexpr long kLeastBytesPerSecond = 1000;

// Only codes that are listed here are repeated, since a server may echo a request's credentials.
std::string s3ErrorIn(llvm::StringRef body) {
  const std::string code = body.split("<Code>").second.split('<').first.str();
  return contains(split("AccessDenied AuthorizationHeaderMalformed ExpiredToken InvalidAccessKeyId "
                        "InvalidBucketName InvalidToken InvalidTokenId NoSuchBucket "
                        "PermanentRedirect RequestTimeTooSkewed SignatureDoesNotMatch SlowDown",
                        " "),
                  code)
             ? code
             : "";
}

std::string meaningOf(long status, const std::string& s3Error, bool isUpload, bool isS3) {
  if (s3Error == "NoSuchBucket") return "there is no such bucket";
  if (s3Error == "ExpiredToken") return "the credentials have expired";
  if (s3Error == "PermanentRedirect" || s3Error == "AuthorizationHeaderMalformed")
    return "AWS_REGION is not the bucket's";
  if (s3Error == "RequestTimeTooSkewed") return "this machine's clock is wrong";
  if (status >= 300 && status < 400) return "it redirects, so give the URL that it leads to";
  if (status == 429 || status == 503) return "it is too busy";
  if (status == 413) return "it takes no entry of this size";
  if (status == 507) return "it is full";
  if (status == 401 || (status == 403 && !s3Error.empty() && s3Error != "AccessDenied"))
    return "it does not accept the credentials";
  if (isUpload && status < 500)
    return "it takes no uploads with these credentials; to only read, set "
           "FATLINK_REMOTE_READONLY=1";
  if (status == 403)
    return isS3 ? "the credentials need s3:GetObject and s3:ListBucket"
                : "it does not accept the credentials";
  return "it has failed, or is full";
}

class HttpTransfers : public Transfers {
 public:
  HttpTransfers(ServerAddress address, size_t atOnce);
  HttpTransfers(const HttpTransfers&) = delete;
  HttpTransfers& operator=(const HttpTransfers&) = delete;
  ~HttpTransfers() override;

  void start(std::string key, std::string entry, Callback done) override;
  void abandon() final;
  uint64_t bytesReceived() const override { return received_; }

 private:
  struct Transfer;

  void run();
  void begin(std::unique_ptr<Transfer> transfer);
  void finish(CURL* handle, CURLcode code);
  void failAll(const Reply& reply, bool evenRunning);

  ServerAddress address_;
  size_t atOnce_;
  CURLM* multi_;
  std::map<CURL*, std::unique_ptr<Transfer>> running_;  // The thread's own.
  std::atomic<uint64_t> received_ = 0;
  std::atomic<bool> isAbandoned_ = false;
  std::atomic<bool> isEnding_ = false;

  std::mutex mutex_;  // Guards the queue.
  std::deque<std::unique_ptr<Transfer>> queue_;
  std::thread thread_;
};

struct HttpTransfers::Transfer {
  std::string key;
  std::string entry;
  Callback done;
  std::atomic<uint64_t>* received;
  bool isRepeat = false;
  std::string body;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};

  static size_t receive(char* bytes, size_t /*one*/, size_t count, Transfer* self) {
    if (self->body.size() + count > kLargestPackedEntry) return 0;
    self->body.append(bytes, count);
    *self->received += count;
    return count;
  }

  void addHeader(const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  Reply replyTo(CURLcode code, long status, bool isS3) {
    if (code == CURLE_WRITE_ERROR)
      return {Reply::Refused, "", "it sends an entry that is too large"};
    if (code == CURLE_PEER_FAILED_VERIFICATION)
      return {Reply::Unreachable, "",
              "its certificate is not trusted; SSL_CERT_FILE can name that of your authority"};
    // A server may refuse an upload, and close the connection before it has all of it.
    if (code != CURLE_OK && status < 300)
      return {status == 0 ? Reply::Unreachable : Reply::Refused, "", curl_easy_strerror(code)};
    const std::string s3Error = isS3 && status >= 300 ? s3ErrorIn(body) : "";
    if (status < 300 && (!entry.empty() || isEntryOf(key, body)))
      return {Reply::Done, std::move(body)};
    if (status < 300)
      return {Reply::Refused, "", "what it sends is not the entry that was asked for"};
    if (status == 404 && entry.empty() && s3Error.empty()) return {Reply::Missing};
    return {Reply::Refused, "",
            format("{} (status {}{})", meaningOf(status, s3Error, !entry.empty(), isS3), status,
                   s3Error.empty() ? "" : ", " + s3Error)};
  }
};

HttpTransfers::HttpTransfers(ServerAddress address, size_t atOnce)
    : address_(std::move(address)),
      atOnce_(atOnce),
      multi_(curl_multi_init()),
      thread_(&HttpTransfers::run, this) {}

HttpTransfers::~HttpTransfers() {
  isEnding_ = true;
  abandon();
  thread_.join();
  curl_multi_cleanup(multi_);
}

void HttpTransfers::start(std::string key, std::string entry, Callback done) {
  const std::scoped_lock lock(mutex_);
  queue_.emplace_back(new Transfer{std::move(key), std::move(entry), std::move(done), &received_});
  curl_multi_wakeup(multi_);
}

void HttpTransfers::abandon() {
  isAbandoned_ = true;
  curl_multi_wakeup(multi_);
}

// No redirect is followed, so credentials go to one server only.
void HttpTransfers::begin(std::unique_ptr<Transfer> transfer) {
  CURL* handle = curl_easy_init();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle, option, value); };
  set(CURLOPT_URL, address_.urlOf(transfer->key).c_str());
  set(CURLOPT_USERAGENT, "fatlink");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kSecondsToConnect);
  set(CURLOPT_LOW_SPEED_TIME, kSecondsStalled);
  set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
  set(CURLOPT_PIPEWAIT, address_.url.starts_with("https:") ? 1L : 0L);
  set(CURLOPT_WRITEFUNCTION, Transfer::receive);
  set(CURLOPT_WRITEDATA, transfer.get());

  // libcurl loads the certificates once for all connections only if it has no directory of them.
  if (!address_.certificates.empty()) set(CURLOPT_CAINFO, address_.certificates.c_str());
  if (!address_.certificates.empty() || curl_version_info(CURLVERSION_NOW)->cainfo != nullptr)
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));

  const std::string& entry = transfer->entry;
  if (!entry.empty()) {
    set(CURLOPT_CUSTOMREQUEST, "PUT");
    set(CURLOPT_POSTFIELDS, entry.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(entry.size()));
    transfer->addHeader("Content-Type: application/octet-stream");
  }
  if (!address_.accessKey.empty()) {
    set(CURLOPT_AWS_SIGV4, format("aws:amz:{}:s3", address_.region).c_str());
    set(CURLOPT_USERNAME, address_.accessKey.c_str());
    set(CURLOPT_PASSWORD, address_.secretKey.c_str());
    transfer->addHeader("x-amz-content-sha256: " +
                        llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(entry)), true));
    if (!address_.sessionToken.empty())
      transfer->addHeader("x-amz-security-token: " + address_.sessionToken);
  } else if (!address_.bearerToken.empty()) {
    transfer->addHeader("Authorization: Bearer " + address_.bearerToken);
  } else if (!address_.isS3) {
    set(CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
    if (!address_.netrc.empty()) set(CURLOPT_NETRC_FILE, address_.netrc.c_str());
  }
  set(CURLOPT_HTTPHEADER, transfer->headers.get());

  curl_multi_add_handle(multi_, handle);
  running_[handle] = std::move(transfer);
}

void HttpTransfers::finish(CURL* handle, CURLcode code) {
  std::unique_ptr<Transfer> transfer = std::move(running_.extract(handle).mapped());
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  curl_multi_remove_handle(multi_, handle);
  curl_easy_cleanup(handle);

  // S3 expects its clients to repeat a request that has met one of these.
  if ((status == 500 || status == 503) && !transfer->isRepeat) {
    const std::scoped_lock lock(mutex_);
    queue_.emplace_back(new Transfer{std::move(transfer->key), std::move(transfer->entry),
                                     std::move(transfer->done), &received_, true});
    return;
  }
  Reply reply = transfer->replyTo(code, status, address_.isS3);
  if (reply.kind == Reply::Unreachable) failAll(reply, /*evenRunning=*/false);
  transfer->done(std::move(reply));
}

void HttpTransfers::failAll(const Reply& reply, bool evenRunning) {
  std::unique_lock lock(mutex_);
  std::deque<std::unique_ptr<Transfer>> failed = std::exchange(queue_, {});
  lock.unlock();
  if (evenRunning)
    for (auto& [handle, transfer] : std::exchange(running_, {})) {
      curl_multi_remove_handle(multi_, handle);
      curl_easy_cleanup(handle);
      failed.push_back(std::move(transfer));
    }
  for (const std::unique_ptr<Transfer>& transfer : failed) transfer->done(reply);
}

void HttpTransfers::run() {
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(atOnce_));
  const Reply abandoned{Reply::Unreachable, "", "it is too slow"};
  while (!isEnding_) {
    if (isAbandoned_.exchange(false)) failAll(abandoned, /*evenRunning=*/true);
    for (std::unique_lock lock(mutex_); running_.size() < atOnce_ && !queue_.empty(); lock.lock()) {
      std::unique_ptr<Transfer> next = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      begin(std::move(next));
    }
    int count = 0;
    curl_multi_perform(multi_, &count);
    const size_t before = running_.size();
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count))
      finish(message->easy_handle, message->data.result);
    if (running_.size() == before) curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
  }
  failAll(abandoned, /*evenRunning=*/true);
}

}  // namespace

CacheServer httpCacheServer() {
  const ServerAddress address = ServerAddress::ofEnvironment();
  curl_global_init(CURL_GLOBAL_DEFAULT);
  return {address.shown,
          [=](size_t atOnce) { return std::make_unique<HttpTransfers>(address, atOnce); }};
}

}  // namespace fatlink::remote
