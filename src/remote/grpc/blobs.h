// A server's store of blobs, each of which is named by its digest.
#pragma once

#include <openssl/evp.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>

#include "remote/grpc/server.h"
#include "support/bytes.h"

namespace fatlink::remote {

struct Blob {
  api::Digest digest;
  Bytes bytes;
  std::string path;  // If it is not empty, the bytes are read from here once they are needed.
};

// All of it may be called from several threads, and throws an Error if it fails.
class Blobs {
 public:
  explicit Blobs(Server& server) : server_(server) {}

  Blob of(const Errand& errand, Bytes bytes);
  // A file is hashed once, as long as it stays unchanged.
  Blob ofFile(const Errand& errand, const std::string& path);

  // Uploads those that the server lacks. Threads that need the same one share an upload.
  void provide(const Errand& errand, const std::vector<Blob>& blobs);
  // Nothing if the server has lost it, or sends other bytes.
  std::optional<std::string> read(const Errand& errand, const api::OutputFile& file);

  uint64_t bytesReceived() const { return received_; }

 private:
  const EVP_MD* hashFunction(const Errand& errand);
  std::vector<const Blob*> findMissing(const Errand& errand, const std::vector<Blob>& blobs);
  void uploadShared(const Errand& errand, std::vector<const Blob*> missing, uint64_t since);
  void upload(const Errand& errand, const std::vector<const Blob*>& blobs);
  void uploadBatch(const Errand& errand, std::vector<const Blob*> blobs);
  void uploadStream(const Errand& errand, const Blob& blob);
  std::string resourceOf(const std::string& kind, const api::Digest& digest) const;

  Server& server_;
  std::atomic<uint64_t> received_ = 0;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable_any changed_;
  const EVP_MD* hashFunction_ = nullptr;
  std::map<std::string, std::pair<std::string, api::Digest>> files_;  // With the status of each.
  // By hash: the number of the upload that has brought it, or 0 while that is under way.
  std::map<std::string, uint64_t> uploads_;
  uint64_t lastUpload_ = 0;
  size_t providers_ = 0;
};

}  // namespace fatlink::remote
