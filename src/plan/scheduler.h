// Runs a build's tasks in parallel.
#pragma once

#include <optional>
#include <vector>

#include "admission/job_slots.h"
#include "plan/task.h"
#include "plan/timings.h"

namespace fatlink {

// Reorders the tasks by how long they took last time. Those that never ran go first, as they were.
void putSlowestFirst(std::vector<Task>& tasks, const std::vector<StepTiming>& timings);

// Of the tasks whose inputs are ready, the earliest in the list starts first; one that is up to
// date is skipped. After a failure, running tasks finish and no other starts. Returns the
// titles of those that failed, which have printed why.
Strings runTasks(const std::vector<Task>& tasks, std::optional<unsigned> jobs,
                 const Strings& extraArguments, const IncludePath& includePath = {},
                 Fanning fanning = Fanning::OnFreeSlots);

}  // namespace fatlink
