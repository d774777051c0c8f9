// Relocatable device code can make ptxas ignore setmaxnreg or serialise wgmma. A Hopper kernel then
// runs several times slower, and ptxas says so only in a line of "info".
#pragma once

#include <string>
#include <string_view>

namespace fatlink::nvidia {

// A warning if ptxas's `messages` say so. Those about setmaxnreg name no function, so the names
// come from `ptx`, where there is any.
std::string warningOfLostSpeed(const std::string& source, std::string_view messages,
                               std::string_view ptx);

}  // namespace fatlink::nvidia
