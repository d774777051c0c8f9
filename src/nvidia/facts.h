// The facts of cubins and of PTX. vendor.h states the contracts.
#pragma once

#include "vendor/facts.h"

namespace fatlink::nvidia {

void addFacts(std::string_view bytes, const std::string& name, Facts& facts);
std::string withoutIds(std::string_view text);

}  // namespace fatlink::nvidia
