// What a command and the farm's helper say to each other. A connection carries one request and its
// reply. A command that closes it earlier cancels its step.
#pragma once

#include <cstdint>
#include <map>

#include "support/text.h"

namespace fatlink {

struct FarmRequest {
  std::string step;
  std::string subject;
  bool isFresh = false;                      // No result from the server's own cache will do.
  Strings argv;                              // What the worker runs among the inputs.
  std::map<std::string, std::string> files;  // The path on this machine of each input.
  std::string parcel;                        // One more input, as action/parcel.h describes.

  Strings fields() &&;
  static FarmRequest ofFields(Strings fields);
};

struct FarmReply {
  enum Kind : uint8_t { FarmFailed, ToolFailed, Done };

  Kind kind = FarmFailed;
  std::string text;  // The packed result, or why there is none.
  std::string worker;
  bool warns = false;  // It is the first failure of the build.
  uint64_t lane = 0;   // A row of the timeline, which is the command's until it closes.

  Strings fields() &&;
  static FarmReply ofFields(Strings fields);
};

}  // namespace fatlink
