// One step on a farm, from the upload of its inputs to the download of its result.
#pragma once

#include <cstdint>

#include "action/farm_protocol.h"
#include "remote/grpc/blobs.h"

namespace fatlink::remote {

class Execution {
 public:
  using Clock = std::chrono::steady_clock;
  // A server that does not tell the last two apart is taken to be running it.
  enum class Stage : uint8_t { Transferring, Queued, Running };

  // `connection` is the number of the channel on which it waits.
  Execution(Server& server, Blobs& blobs, size_t connection, const std::stop_token& stop,
            FarmRequest request);

  // Throws an Error if the farm fails. If it is stopped, it cancels the operation first.
  FarmReply run();

  // Any thread may ask which stage it is in, and since when.
  std::pair<Stage, Clock::time_point> stage();

 private:
  using Operations = grpc::ClientReader<google::longrunning::Operation>;

  grpc::Status execute(const api::Digest& action, api::ExecuteResponse& response);
  grpc::Status follow(Operations& operations, google::longrunning::Operation& last);
  void cancel(const std::string& operation);
  std::optional<FarmReply> replyOf(const api::ExecuteResponse& response);
  void enter(Stage stage);

  Server& server_;
  Blobs& blobs_;
  std::unique_ptr<api::Execution::Stub> stub_;
  FarmRequest request_;
  Errand errand_;

  std::mutex mutex_;  // Guards the stage.
  std::pair<Stage, Clock::time_point> stage_{Stage::Transferring, Clock::now()};
};

}  // namespace fatlink::remote
