// Makes a farm's request of an action, with all that a worker needs to run its tools.
#pragma once

#include "action/farm_protocol.h"
#include "action/parcel.h"
#include "action/session.h"

namespace fatlink {

// Each of `looseFiles` is one more input, named by its place in the list. Throws if a tool cannot
// be taken to another machine, as a script cannot.
FarmRequest requestFor(const Session& session, Action action, const Strings& looseFiles);

// The same for a parcel that needs no tool.
FarmRequest requestFor(const Parcel& parcel);

}  // namespace fatlink
