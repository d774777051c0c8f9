// What the machine gives this process, within its affinity and its control groups.
#pragma once

#include <cstdint>

namespace fatlink {

unsigned usableProcessors();

// How many of the whole machine's processors have no runnable thread, if the caller counts for
// none.
int idleProcessors();

// How much more this process and its children could take now, less a margin for everyone else. It
// is negative once the margin is in use.
int64_t spareMemory();

// Equal in two processes that draw on the same processors, or on the same memory.
uint64_t processorScope();
uint64_t memoryScope();

// How many processes the kernel has killed for memory since it started.
uint64_t killsForMemory();

}  // namespace fatlink
