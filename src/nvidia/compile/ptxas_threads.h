// Runs ptxas on idle processors, where that is known to give the cubin that one thread would.
#pragma once

#include "action/session.h"
#include "nvidia/ptx.h"

namespace fatlink::nvidia {

// In the place of Session::execute(). The result does not depend on the number of threads.
Result executePtxas(const Session& session, Action ptxas, const PtxModule& ptx);

}  // namespace fatlink::nvidia
