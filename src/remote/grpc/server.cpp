#include "remote/grpc/server.h"

#include <llvm/ADT/StringExtras.h>

#include <condition_variable>
#include <random>

#include "google/rpc/error_details.pb.h"
#include "support/argv.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink::remote {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kMostRetries = 4;
constexpr auto kFirstPause = 200ms;
constexpr auto kLongestPause = 30s;
constexpr auto kTimeToGreet = 5s;

std::shared_ptr<grpc::ChannelCredentials> credentialsOf(const GrpcSettings& settings) {
  if (!settings.usesTls) return grpc::InsecureChannelCredentials();
  const auto read = [](const std::string& path) { return path.empty() ? "" : readFile(path); };
  return grpc::SslCredentials(
      {read(settings.authority), read(settings.key), read(settings.certificate)});
}

std::optional<std::chrono::milliseconds> pauseAskedBy(const grpc::Status& status) {
  google::rpc::Status whole;
  google::rpc::RetryInfo retry;
  if (!whole.ParseFromString(status.error_details())) return std::nullopt;
  for (const google::protobuf::Any& detail : whole.details())
    if (detail.UnpackTo(&retry))
      return std::chrono::seconds(retry.retry_delay().seconds()) +
             std::chrono::milliseconds(retry.retry_delay().nanos() / 1'000'000);
  return std::nullopt;
}

std::string meaningOf(grpc::StatusCode code) {
  switch (code) {
    case grpc::UNAVAILABLE:
      return "it cannot be reached";
    case grpc::DEADLINE_EXCEEDED:
    case grpc::CANCELLED:
      return "it is too slow";
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      return "it does not accept the credentials";
    case grpc::RESOURCE_EXHAUSTED:
      return "it is too busy, or full";
    case grpc::INVALID_ARGUMENT:
    case grpc::FAILED_PRECONDITION:
    case grpc::NOT_FOUND:
    case grpc::UNIMPLEMENTED:
      return "it refuses the request";
    default:
      return "it has failed";
  }
}

}  // namespace

grpc::Status statusFrom(const google::rpc::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), status.message(),
          status.SerializeAsString()};
}

std::string randomUuid() {
  std::random_device random;
  return format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:08x}", random(), random() & 0xffff,
                random() & 0xfff, random() & 0xfff, random() & 0xffff, random());
}

Server::Server(GrpcSettings settings)
    : settings_(std::move(settings)),
      invocation_(randomUuid()),
      credentials_(credentialsOf(settings_)) {}

// Servers close a connection that pings more often than every five minutes.
std::shared_ptr<grpc::Channel> Server::channel(size_t number) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<grpc::Channel>& channel = channels_[number];
  if (channel) return channel;
  grpc::ChannelArguments arguments;
  arguments.SetUserAgentPrefix("fatlink");
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 310'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstPause.count());
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 5 * kFirstPause.count());
  channel = grpc::CreateCustomChannel("dns:///" + settings_.target, credentials_, arguments);
  return channel;
}

// A server that is down from the start is not waited for.
api::ServerCapabilities Server::capabilities(const Errand& errand) {
  if (const std::scoped_lock lock(mutex_); capabilities_) return *capabilities_;
  api::GetCapabilitiesRequest request;
  request.set_instance_name(settings_.instance);
  api::ServerCapabilities answer;
  const Rpc ask = [&](grpc::ClientContext& context) {
    return api::Capabilities::NewStub(channel())->GetCapabilities(&context, request, &answer);
  };
  grpc::Status status = callOnce(errand, kTimeToGreet, ask);
  if (!status.ok() && channel()->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY &&
      awaitRetry(errand, status, 1))
    status = call(errand, kTimeToGreet, ask);
  expectOk(status);
  const int lowest = answer.has_deprecated_api_version() ? answer.deprecated_api_version().major()
                                                         : answer.low_api_version().major();
  if (lowest > 2 || (answer.has_high_api_version() && answer.high_api_version().major() < 2))
    throw CallFailure(grpc::UNIMPLEMENTED, "it does not speak version 2 of the API");
  const std::scoped_lock lock(mutex_);
  capabilities_ = answer;
  return answer;
}

grpc::Status Server::callOnce(const Errand& errand, Limit limit, const Rpc& rpc) const {
  grpc::ClientContext context;
  if (limit) context.set_deadline(std::chrono::system_clock::now() + *limit);
  for (const auto& [name, value] : settings_.headers) context.AddMetadata(name, value);
  api::RequestMetadata about;
  about.mutable_tool_details()->set_tool_name("fatlink");
  about.mutable_tool_details()->set_tool_version(version());
  about.set_tool_invocation_id(invocation_);
  about.set_action_mnemonic(errand.name);
  about.set_target_id(errand.target);
  context.AddMetadata("build.bazel.remote.execution.v2.requestmetadata-bin",
                      about.SerializeAsString());
  const std::stop_callback cancel(errand.stop, [&] { context.TryCancel(); });
  return rpc(context);
}

grpc::Status Server::call(const Errand& errand, Limit limit, const Rpc& rpc) const {
  for (unsigned failures = 1;; ++failures)
    if (grpc::Status status = callOnce(errand, limit, rpc); !awaitRetry(errand, status, failures))
      return status;
}

bool Server::awaitRetry(const Errand& errand, const grpc::Status& status, unsigned failures) {
  const std::array passing{grpc::UNAVAILABLE, grpc::RESOURCE_EXHAUSTED, grpc::ABORTED,
                           grpc::CANCELLED, grpc::INTERNAL};
  if (failures > kMostRetries || !llvm::is_contained(passing, status.error_code())) return false;
  const auto pause = pauseAskedBy(status).value_or(kFirstPause * (1 << (failures - 1)));
  if (pause > kLongestPause) return false;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, errand.stop, pause, [] { return false; });
  return !errand.stop.stop_requested();
}

void Server::expectOk(const grpc::Status& status) const {
  if (status.ok()) return;
  const std::string said = excerptOf(status.error_message());
  throw CallFailure(status.error_code(),
                    meaningOf(status.error_code()) + (said.empty() ? "" : format(" ({})", said)));
}

std::string Server::excerptOf(std::string text) const {
  constexpr size_t kMostCharacters = 300;
  for (const auto& header : settings_.headers)
    if (const Strings words = split(header.second, " "); !words.empty())
      text = replaceAll(text, words.back(), "...");
  std::ranges::replace_if(text, std::not_fn(llvm::isPrint), ' ');
  return join(split(text, " "), " ").substr(0, kMostCharacters);
}

}  // namespace fatlink::remote
