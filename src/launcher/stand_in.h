// fatlink in the place of the compiler's device linker.
//
// The compiler runs the user's own command, but finds a link to fatlink first when it looks for its
// device linker. So the compiler chooses the inputs, the architectures and the options, and makes
// the fat binary and the host link. fatlink makes each image if it knows all that it is asked, and
// else becomes the real linker.
#pragma once

#include "launcher/link.h"

namespace fatlink {

// `linkers` are the names that the compiler looks for.
LinkResult linkWithStandIn(const Session& session, const Invocation& call, const Strings& linkers,
                           Output output);

// Whether the compiler has started this process by such a link. `program` is its argv[0].
bool isStandIn(const std::string& program);

// Returns the exit status, unless the process becomes the real linker.
int standIn(const std::string& program, const Strings& arguments);

}  // namespace fatlink
