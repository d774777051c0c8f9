// The little that the driver must know of the flags which it passes on.
#pragma once

#include <string_view>

namespace fatlink {

// Whether clang or nvcc takes the next argument as this flag's value.
bool takesSeparateValue(std::string_view flag);

}  // namespace fatlink
