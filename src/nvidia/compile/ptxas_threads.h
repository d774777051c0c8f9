// Runs ptxas on idle processors, where that is known to give the cubin that one thread would.
#pragma once

#include "action/session.h"
#include "nvidia/ptx.h"

namespace fatlink::nvidia {

// Whether it takes no function's address, and calls no other module's but printf and assert.
bool hasOnlyDirectCalls(const PtxModule& ptx);

// In the place of Session::execute(). The result does not depend on the number of threads.
Result executePtxas(const Session& session, Action ptxas, const PtxModule& ptx);

}  // namespace fatlink::nvidia
