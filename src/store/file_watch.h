// Learns from the kernel which paths some work asks about, so that nobody has to guess where a
// compiler's driver looks for its configuration and its parts.
#pragma once

#include <functional>
#include <optional>

#include "support/text.h"

namespace fatlink {

// Runs `work` on a thread of its own, and returns each path that it or its children looked at,
// followed by what was there. Returns nothing, without running it, where the kernel cannot tell.
//
// The list is empty if the work also did what no list can vouch for, such as asking a device. The
// children cannot gain privileges, and must end with the work.
std::optional<Strings> watchFiles(const std::function<void()>& work);

// Whether each path still leads to the same. An empty list never holds.
bool areUnchanged(const Strings& watched);

}  // namespace fatlink
