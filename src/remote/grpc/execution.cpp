#include "remote/grpc/execution.h"

#include <llvm/ADT/StringRef.h>

#include "action/parcel.h"
#include "google/longrunning/operations.grpc.pb.h"
#include "remote/grpc/action_blobs.h"

namespace fatlink::remote {
namespace {

using google::longrunning::Operation;

// How often a step is sent anew because the server has lost an input, the operation or the result.
constexpr unsigned kMostLosses = 2;

api::Action actionFor(const GrpcSettings& settings) {
  api::Action action;
  for (const auto& [name, value] : settings.platform) {
    api::Platform::Property& property = *action.mutable_platform()->add_properties();
    property.set_name(name);
    property.set_value(value);
  }
  // A server refuses a timeout above its own longest, so it gets none but the user's.
  if (settings.timeout.count() != 0)
    action.mutable_timeout()->set_seconds(settings.timeout.count());
  return action;
}

}  // namespace

Execution::Execution(Server& server, Blobs& blobs, size_t connection, const std::stop_token& stop,
                     FarmRequest request)
    : server_(server),
      blobs_(blobs),
      stub_(api::Execution::NewStub(server.channel(connection))),
      request_(std::move(request)),
      errand_{stop, request_.step, request_.subject} {}

std::pair<Execution::Stage, Execution::Clock::time_point> Execution::stage() {
  const std::scoped_lock lock(mutex_);
  return stage_;
}

void Execution::enter(Stage stage) {
  const std::scoped_lock lock(mutex_);
  if (stage_.first != stage) stage_ = {stage, Clock::now()};
}

FarmReply Execution::run() {
  if (!server_.capabilities(errand_).execution_capabilities().exec_enabled())
    throw CallFailure(grpc::UNIMPLEMENTED,
                      "it executes nothing for this instance and these credentials");
  std::map<std::string, Blob> inputs{{kParcelFile, blobs_.of(errand_, std::move(request_.parcel))}};
  for (const auto& [name, path] : request_.files) inputs[name] = blobs_.ofFile(errand_, path);
  const ActionBlobs action =
      blobsOfAction(errand_, blobs_, request_.argv, inputs, actionFor(server_.settings()));

  for (unsigned failures = 0, losses = 0;;) {
    blobs_.provide(errand_, action.all);
    api::ExecuteResponse response;
    grpc::Status status = execute(action.action, response);
    enter(Stage::Transferring);
    if (status.ok()) {
      if (std::optional<FarmReply> reply = replyOf(response)) return std::move(*reply);
      status = {grpc::NOT_FOUND, "it has lost the result"};
      request_.isFresh = true;
    }
    const bool isLost =
        status.error_code() == grpc::FAILED_PRECONDITION || status.error_code() == grpc::NOT_FOUND;
    if (isLost ? ++losses > kMostLosses : !Server::awaitRetry(errand_, status, ++failures))
      server_.expectOk(status);
  }
}

// The operation outlives a stream that breaks or that a proxy ends, and WaitExecution finds it
// again. Only calls in a row that bring no news count as failures.
grpc::Status Execution::execute(const api::Digest& action, api::ExecuteResponse& response) {
  api::ExecuteRequest request;
  request.set_instance_name(server_.settings().instance);
  request.set_skip_cache_lookup(request_.isFresh);
  *request.mutable_action_digest() = action;
  enter(Stage::Running);
  Operation last;
  grpc::Status status = server_.callOnce(errand_, std::nullopt, [&](grpc::ClientContext& context) {
    return follow(*stub_->Execute(&context, request), last);
  });
  api::WaitExecutionRequest again;
  again.set_name(last.name());
  for (unsigned failures = 1; !last.done() && !again.name().empty();) {
    if (!Server::awaitRetry(errand_, status, failures)) {
      if (status.error_code() != grpc::NOT_FOUND) cancel(again.name());
      if (status.error_code() == grpc::UNAVAILABLE) server_.expectOk(status);
      return status;
    }
    last.Clear();
    status = server_.callOnce(errand_, std::nullopt, [&](grpc::ClientContext& context) {
      return follow(*stub_->WaitExecution(&context, again), last);
    });
    failures = last.name().empty() ? failures + 1 : 1;
  }
  if (!last.done()) return status;
  if (last.has_error()) return statusFrom(last.error());
  if (!last.response().UnpackTo(&response)) return {grpc::UNKNOWN, "its answer is malformed"};
  return statusFrom(response.status());
}

grpc::Status Execution::follow(Operations& operations, Operation& last) {
  for (Operation next; operations.Read(&next);) {
    api::ExecuteOperationMetadata about;
    if (next.metadata().UnpackTo(&about))
      enter(about.stage() == api::ExecutionStage::QUEUED ? Stage::Queued : Stage::Running);
    if (!last.done()) last = next;
  }
  const grpc::Status status = operations.Finish();
  return status.ok() && !last.done() ? grpc::Status(grpc::ABORTED, "its answer ends early")
                                     : status;
}

// A server need not have this call, and may cancel once nobody waits.
void Execution::cancel(const std::string& operation) {
  google::longrunning::CancelOperationRequest request;
  request.set_name(operation);
  google::protobuf::Empty nothing;
  server_.callOnce({{}, errand_.name, errand_.target}, std::chrono::seconds(2),
                   [&](grpc::ClientContext& context) {
                     return google::longrunning::Operations::NewStub(server_.channel())
                         ->CancelOperation(&context, request, &nothing);
                   });
}

// Nothing if the server has lost the result. A stored failure may be that of a worker long gone.
std::optional<FarmReply> Execution::replyOf(const api::ExecuteResponse& response) {
  const api::ActionResult& result = response.result();
  if (result.exit_code() != 0 && response.cached_result()) return std::nullopt;
  const std::string worker = server_.excerptOf(result.execution_metadata().worker());
  if (result.exit_code() != 0 || result.output_files_size() != 1) {
    api::OutputFile errors;
    errors.set_contents(result.stderr_raw());
    *errors.mutable_digest() = result.stderr_digest();
    const std::string text = blobs_.read(errand_, errors).value_or(result.stderr_raw());
    llvm::StringRef said = text;
    said.consume_front("fatlink: error: ");
    const std::string why = said.empty() ? format("it ends with status {}", result.exit_code())
                                         : server_.excerptOf(said.str());
    if (result.exit_code() == kToolFailed) return {{FarmReply::ToolFailed, why, worker}};
    fail("a worker cannot run {}: {}", request_.step, why);
  }
  std::optional<std::string> bytes = blobs_.read(errand_, result.output_files(0));
  if (!bytes) return std::nullopt;
  return {{FarmReply::Done, std::move(*bytes),
           response.cached_result() ? "the server's cache" : worker}};
}

}  // namespace fatlink::remote
