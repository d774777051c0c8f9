// Calls to a server of Bazel's remote API, which remote_execution.proto specifies.
#pragma once

#include <grpcpp/grpcpp.h>

#include <stop_token>

#include "build/bazel/remote/execution/v2/remote_execution.grpc.pb.h"
#include "store/grpc_settings.h"
#include "support/error.h"

namespace fatlink::remote {

namespace api = build::bazel::remote::execution::v2;

struct CallFailure : Error {
  CallFailure(grpc::StatusCode status, const std::string& why) : Error(why), code(status) {}
  grpc::StatusCode code;
};

// What the calls for one step or one entry have in common.
struct Errand {
  std::stop_token stop;
  std::string name;  // Servers show these two beside an action.
  std::string target;
};

grpc::Status statusFrom(const google::rpc::Status& status);

// All of it may be called from several threads.
class Server {
 public:
  using Rpc = std::function<grpc::Status(grpc::ClientContext&)>;
  using Limit = std::optional<std::chrono::seconds>;

  explicit Server(GrpcSettings settings);

  const GrpcSettings& settings() const { return settings_; }
  // Each number is a connection of its own, since a server bounds the calls on one.
  std::shared_ptr<grpc::Channel> channel(size_t number = 0);
  // Asks once. Throws if the server cannot be reached, or speaks another version of the API.
  api::ServerCapabilities capabilities(const Errand& errand);

  grpc::Status callOnce(const Errand& errand, Limit limit, const Rpc& rpc) const;
  // Repeats a call that has failed in a way that may pass.
  grpc::Status call(const Errand& errand, Limit limit, const Rpc& rpc) const;
  // If a call that has now failed this often is worth another try, waits until that is due.
  static bool awaitRetry(const Errand& errand, const grpc::Status& status, unsigned failures);

  // Throws a CallFailure unless it is OK.
  void expectOk(const grpc::Status& status) const;
  // One line of what a server or a worker has said, without any credentials that it repeats.
  std::string excerptOf(std::string text) const;

 private:
  GrpcSettings settings_;
  std::string invocation_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;

  std::mutex mutex_;  // Guards what follows.
  std::map<size_t, std::shared_ptr<grpc::Channel>> channels_;
  std::optional<api::ServerCapabilities> capabilities_;
};

std::string randomUuid();

}  // namespace fatlink::remote
