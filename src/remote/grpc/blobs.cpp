#include "remote/grpc/blobs.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>

#include "google/bytestream/bytestream.grpc.pb.h"
#include "store/entry.h"
#include "store/inputs.h"
#include "support/files.h"

namespace fatlink::remote {
namespace {

namespace stream = google::bytestream;

// gRPC's servers take messages of 4 MiB unless they are told otherwise.
constexpr int64_t kLargestBatch = 3 << 20;
constexpr int64_t kBytesAroundBlob = 200;
constexpr int kMostDigestsAtOnce = 10'000;

std::chrono::seconds timeFor(int64_t bytes) {
  constexpr int64_t kLeastBytesPerSecond = 50'000;
  return std::chrono::seconds(60 + (bytes / kLeastBytesPerSecond));
}

Bytes contentsOf(const Blob& blob) {
  return blob.path.empty() ? blob.bytes : MappedFile(blob.path).bytes();
}

int64_t largestBatchOf(const api::ServerCapabilities& capabilities) {
  const int64_t stated = capabilities.cache_capabilities().max_batch_total_size_bytes();
  return stated > 0 ? std::min(stated, kLargestBatch) : kLargestBatch;
}

// A server knows each of these by the length of its hashes.
const EVP_MD* hashFunctionOf(const api::ServerCapabilities& capabilities) {
  const auto forActions = capabilities.execution_capabilities().digest_function();
  const auto& forBlobs = capabilities.cache_capabilities().digest_function();
  using Function = api::DigestFunction;
  for (const auto& [name, function] : {std::pair(Function::SHA256, EVP_sha256()),
                                       {Function::SHA512, EVP_sha512()},
                                       {Function::SHA384, EVP_sha384()},
                                       {Function::SHA1, EVP_sha1()}})
    if ((forActions == Function::UNKNOWN || forActions == name) &&
        (forBlobs.empty() || llvm::is_contained(forBlobs, name)))
      return function;
  throw CallFailure(grpc::UNIMPLEMENTED, "it takes none of SHA-256, SHA-512, SHA-384 and SHA-1");
}

}  // namespace

const EVP_MD* Blobs::hashFunction(const Errand& errand) {
  if (const std::scoped_lock lock(mutex_); hashFunction_ != nullptr) return hashFunction_;
  const EVP_MD* function = hashFunctionOf(server_.capabilities(errand));
  const std::scoped_lock lock(mutex_);
  return hashFunction_ = function;
}

Blob Blobs::of(const Errand& errand, Bytes bytes) {
  std::array<uint8_t, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (EVP_Digest(bytes.begin(), bytes.size(), hash.data(), &size, hashFunction(errand), nullptr) ==
      0)
    fail("its hash function is switched off on this machine");
  Blob blob{.bytes = std::move(bytes)};
  blob.digest.set_hash(llvm::toHex({hash.data(), size}, /*LowerCase=*/true));
  blob.digest.set_size_bytes(std::ssize(blob.bytes));
  return blob;
}

// A file that was written a moment ago may be written again within one tick of its clock.
Blob Blobs::ofFile(const Errand& errand, const std::string& path) {
  constexpr int64_t kMoment = 50'000'000;
  const std::string status = statusOf(path);
  if (const std::scoped_lock lock(mutex_); !status.empty() && files_[path].first == status)
    return {files_[path].second, {}, path};
  const int64_t start = nanosecondsNow();
  const api::Digest digest = of(errand, MappedFile(path).bytes()).digest;
  if (std::set<std::string> steady; !changedSince(realPath(path), start - kMoment, steady)) {
    const std::scoped_lock lock(mutex_);
    files_[path] = {status, digest};
  }
  return {digest, {}, path};
}

std::vector<const Blob*> Blobs::findMissing(const Errand& errand, const std::vector<Blob>& blobs) {
  std::map<std::string, const Blob*> byHash;
  for (const Blob& blob : blobs) byHash[blob.digest.hash()] = &blob;
  std::vector<const Blob*> missing;
  for (auto next = byHash.begin(); next != byHash.end();) {
    api::FindMissingBlobsRequest request;
    request.set_instance_name(server_.settings().instance);
    for (; next != byHash.end() && request.blob_digests_size() < kMostDigestsAtOnce; ++next)
      *request.add_blob_digests() = next->second->digest;
    api::FindMissingBlobsResponse answer;
    server_.expectOk(server_.call(errand, timeFor(0), [&](grpc::ClientContext& context) {
      return api::ContentAddressableStorage::NewStub(server_.channel())
          ->FindMissingBlobs(&context, request, &answer);
    }));
    for (const api::Digest& digest : answer.missing_blob_digests())
      if (const auto found = byHash.find(digest.hash()); found != byHash.end())
        missing.push_back(found->second);
  }
  return missing;
}

void Blobs::provide(const Errand& errand, const std::vector<Blob>& blobs) {
  std::unique_lock lock(mutex_);
  const uint64_t since = lastUpload_;
  ++providers_;
  lock.unlock();
  const llvm::scope_exit leave([this] {
    const std::scoped_lock own(mutex_);
    if (--providers_ == 0) uploads_.clear();
  });
  uploadShared(errand, findMissing(errand, blobs), since);
}

// An upload that has ended after the upload `since` is newer than the server's answer. If another
// thread's upload fails, this one takes it over.
void Blobs::uploadShared(const Errand& errand, std::vector<const Blob*> missing, uint64_t since) {
  std::unique_lock lock(mutex_);
  while (!missing.empty()) {
    if (errand.stop.stop_requested()) server_.expectOk(grpc::Status::CANCELLED);
    std::vector<const Blob*> own;
    std::erase_if(missing, [&](const Blob* blob) {
      const auto [entry, isNew] = uploads_.try_emplace(blob->digest.hash());
      if (!isNew && (entry->second == 0 || entry->second > since)) return entry->second != 0;
      entry->second = 0;
      own.push_back(blob);
      return true;
    });
    if (own.empty()) {
      changed_.wait_for(lock, errand.stop, std::chrono::seconds(1),
                        [&, seen = lastUpload_] { return missing.empty() || lastUpload_ != seen; });
      continue;
    }
    bool isDone = false;
    const llvm::scope_exit record([&] {
      lock.lock();
      ++lastUpload_;
      for (const Blob* blob : own)
        if (isDone)
          uploads_[blob->digest.hash()] = lastUpload_;
        else
          uploads_.erase(blob->digest.hash());
      changed_.notify_all();
    });
    lock.unlock();
    upload(errand, own);
    isDone = true;
  }
}

void Blobs::upload(const Errand& errand, const std::vector<const Blob*>& blobs) {
  const int64_t largest = largestBatchOf(server_.capabilities(errand));
  std::vector<const Blob*> batch;
  int64_t filled = 0;
  for (const Blob* blob : blobs) {
    const int64_t size = blob->digest.size_bytes() + kBytesAroundBlob;
    if (size > largest) {
      uploadStream(errand, *blob);
      continue;
    }
    if (filled + size > largest) {
      uploadBatch(errand, std::exchange(batch, {}));
      filled = 0;
    }
    batch.push_back(blob);
    filled += size;
  }
  if (!batch.empty()) uploadBatch(errand, batch);
}

// Each blob has a status of its own. A retry sends only those that have failed.
void Blobs::uploadBatch(const Errand& errand, std::vector<const Blob*> blobs) {
  server_.expectOk(server_.call(errand, timeFor(kLargestBatch), [&](grpc::ClientContext& context) {
    api::BatchUpdateBlobsRequest request;
    request.set_instance_name(server_.settings().instance);
    for (const Blob* blob : blobs) {
      api::BatchUpdateBlobsRequest::Request& each = *request.add_requests();
      *each.mutable_digest() = blob->digest;
      each.set_data(std::string(contentsOf(*blob)));
    }
    api::BatchUpdateBlobsResponse answer;
    grpc::Status status = api::ContentAddressableStorage::NewStub(server_.channel())
                              ->BatchUpdateBlobs(&context, request, &answer);
    std::set<std::string> stored;
    for (const api::BatchUpdateBlobsResponse::Response& each : answer.responses())
      if (each.status().code() == grpc::OK)
        stored.insert(each.digest().hash());
      else
        status = statusFrom(each.status());
    std::erase_if(blobs, [&](const Blob* blob) { return stored.contains(blob->digest.hash()); });
    return status;
  }));
}

std::string Blobs::resourceOf(const std::string& kind, const api::Digest& digest) const {
  const std::string& instance = server_.settings().instance;
  return format("{}{}{}/{}/{}", instance, instance.empty() ? "" : "/", kind, digest.hash(),
                digest.size_bytes());
}

// A server that gets the blob from elsewhere meanwhile ends the stream early, with the full size.
void Blobs::uploadStream(const Errand& errand, const Blob& blob) {
  const size_t chunk = std::min<int64_t>(1 << 20, largestBatchOf(server_.capabilities(errand)));
  const Bytes bytes = contentsOf(blob);
  server_.expectOk(
      server_.call(errand, timeFor(std::ssize(bytes)), [&](grpc::ClientContext& context) {
        stream::WriteResponse answer;
        const auto writer =
            stream::ByteStream::NewStub(server_.channel())->Write(&context, &answer);
        stream::WriteRequest request;
        request.set_resource_name(
            resourceOf(format("uploads/{}/blobs", randomUuid()), blob.digest));
        for (size_t at = 0; !request.finish_write(); at += chunk) {
          request.set_write_offset(static_cast<int64_t>(at));
          request.set_data(std::string(bytes.substr(at, chunk)));
          request.set_finish_write(at + chunk >= bytes.size());
          if (!writer->Write(request)) break;
        }
        writer->WritesDone();
        const grpc::Status status = writer->Finish();
        return status.ok() && answer.committed_size() != blob.digest.size_bytes()
                   ? grpc::Status(grpc::ABORTED, "it has stored only a part of a file")
                   : status;
      }));
}

// A retry goes on where the last attempt stopped.
std::optional<std::string> Blobs::read(const Errand& errand, const api::OutputFile& file) {
  const int64_t size = file.digest().size_bytes();
  if (std::cmp_greater(size, kLargestPackedEntry)) fail("it sends a file that is too large");
  std::string bytes = file.contents();
  received_ += bytes.size();
  if (std::ssize(bytes) < size) {
    const grpc::Status status =
        server_.call(errand, timeFor(size), [&](grpc::ClientContext& context) {
          stream::ReadRequest request;
          request.set_resource_name(resourceOf("blobs", file.digest()));
          request.set_read_offset(std::ssize(bytes));
          const auto reader =
              stream::ByteStream::NewStub(server_.channel())->Read(&context, request);
          for (stream::ReadResponse part; reader->Read(&part);) {
            bytes += part.data();
            received_ += part.data().size();
            if (std::ssize(bytes) > size) context.TryCancel();
          }
          return reader->Finish();
        });
    if (status.error_code() == grpc::NOT_FOUND || std::ssize(bytes) > size) return std::nullopt;
    server_.expectOk(status);
  }
  if (of(errand, {bytes, nullptr}).digest.hash() != file.digest().hash()) return std::nullopt;
  return bytes;
}

}  // namespace fatlink::remote
