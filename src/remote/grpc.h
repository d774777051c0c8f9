// What needs gRPC's library. In a build without it, both throw and say what to install.
#pragma once

#include "remote/daemon.h"
#include "remote/transfers.h"

namespace fatlink::remote {

CacheServer grpcCacheServer();
ServiceMaker farmService();

}  // namespace fatlink::remote
