// In relocatable code ptxas ignores setmaxnreg and serialises wgmma, which makes a Hopper kernel
// several times slower. Its *extensible whole program* has the instructions of a whole one, and
// nvlink still takes it. NVIDIA means such an object to be linked with the device runtime alone: it
// has fixed its constants' addresses, and its functions need not follow the calling convention. So
// a source gets that form only where it shares neither with any other.
#pragma once

#include "nvidia/ptx.h"
#include "support/text.h"

namespace fatlink::nvidia {

// Starts the name of a variable which says that its module has taken an array for dynamic shared
// memory. The array's name follows.
constexpr std::string_view kDynamicSharedMark = "__fatlink_dynamic_shared_";

// The PTX for ptxas -ewp, or nothing if it would gain nothing, or needs or lends a device symbol.
std::optional<std::string> asWholeProgram(std::string_view text, const PtxModule& ptx);

}  // namespace fatlink::nvidia
