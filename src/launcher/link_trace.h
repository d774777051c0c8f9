// Asks the host linker which objects and archive members a link takes.
#pragma once

#include "launcher/link_line.h"

namespace fatlink {

// Runs the link once, into `scratch`. It may fail for want of the image, since a linker names its
// inputs before it resolves anything. `named` are the files on its command line.
std::vector<LinkedFile> traceLink(const std::string& compiler, const Strings& arguments,
                                  const std::vector<LinkedFile>& named, const std::string& scratch);

// The inputs of the device link. What had to be written is in `scratch`.
struct TakenCode {
  Strings objects;   // Among them the members that the host link takes.
  Strings archives;  // The other members, which device code alone may need.
};
TakenCode extractTakenCode(const DeviceInputs& inputs, const std::string& scratch);

}  // namespace fatlink
