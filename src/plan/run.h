// Runs a plan in its library's directory: this is `fatlink build`.
#pragma once

#include <functional>
#include <optional>

#include "plan/plan.h"
#include "plan/task.h"

namespace fatlink {

struct RunOptions {
  std::optional<unsigned> jobs;
  Strings display;  // Options that change what a step prints or leaves behind, but not its output.
  Fanning fanning = Fanning::OnFreeSlots;
};

// Runs the steps that are out of date, and returns the path of the library's host object. It holds
// the host halves of the objects among the link inputs too; archives are left to the host link.
// `what` completes "cannot build" if a step fails.
std::string runPlan(const Plan& plan, const RunOptions& options, const std::string& what);

// The files that the last run read, except those that the build itself writes.
Strings sourceFilesOf(const Plan& plan);

// The steps that a run in `directory` would start. So that nothing there changes, the plan is one
// for a scratch directory, which holds the generated sources and batches as they would be.
void forEachStaleTask(const Plan& plan, const std::string& directory,
                      const std::function<void(const Task&)>& visit);

// One compile of a group, with `flags` for the user's.
Task compileTask(const Plan& plan, const CompileGroup& group, const Compile& compile,
                 const Strings& flags, const std::string& output);

}  // namespace fatlink
