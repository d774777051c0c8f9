// An action of the remote API, with its command and its tree of inputs, as the blobs that a server
// must have.
#pragma once

#include "remote/grpc/blobs.h"

namespace fatlink::remote {

struct ActionBlobs {
  api::Digest action;
  std::vector<Blob> all;
};

// Every action has the one output `kResultFile`. The inputs are by their relative paths, and all
// may be executed.
ActionBlobs blobsOfAction(const Errand& errand, Blobs& blobs, const Strings& argv,
                          const std::map<std::string, Blob>& inputs, api::Action action = {});

}  // namespace fatlink::remote
