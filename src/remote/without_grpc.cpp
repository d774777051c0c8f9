#include "remote/grpc.h"
#include "support/error.h"

namespace fatlink::remote {
namespace {

[[noreturn]] void failWithoutGrpc() {
  fail(
      "this fatlink was built without gRPC; install pkg-config, libgrpc++-dev, libprotobuf-dev, "
      "protobuf-compiler-grpc and "
      "bazel-bootstrap-source, and build it again");
}

}  // namespace

CacheServer grpcCacheServer() { failWithoutGrpc(); }
ServiceMaker farmService() { failWithoutGrpc(); }

}  // namespace fatlink::remote
