// What the host half and the device halves of a source have in common.
//
// They must agree on the module id, which nvcc puts in the names of static kernels and variables.
// Its front ends make the id from the source's path, its file name and the first external symbol
// that it defines, or the time if it defines none. The path depends on the build directory, and the
// first symbol can differ between the passes. So every pass is told the same path, a file name
// that holds the unit's id, and is given one definition ahead of the source.
#pragma once

#include <optional>
#include <string>

#include "core/vendor.h"
#include "nvidia/compile/cut_off.h"
#include "nvidia/nvcc.h"
#include "support/files.h"

namespace fatlink::nvidia {

// The path that the front ends are told.
constexpr std::string_view kModulePath = "fatlink";

class UnitSteps {
 public:
  // `arguments` tell nvcc what to make.
  UnitSteps(const Session&, const Unit&, ToolFlags, const Strings& arguments,
            const std::string& output, std::string task);

  const Pipeline& pipeline() const { return pipeline_; }
  Workspace workspace() const { return {session_, scratch_.path(), reuses_}; }
  std::string file(std::string_view name) const { return scratch_.file(name); }
  // For a launcher, which may run on another machine: beside the output.
  std::string sharedFile(std::string_view name) const;
  std::string moduleFileName() const;

  // Runs one of the plan's -E steps on the real source, and returns the path of the result.
  std::string preprocess(Command step);

  // The step of cicc or cudafe++, made to give the unit's module id.
  Command frontEnd(std::string_view tool) const;

  // Prints a step's messages, and throws if it failed.
  void report(const Command& step, Outcome outcome) const;

  // The step with the user's flags for the host compiler.
  Command withHostFlags(Command step) const;

  void run(const Command& command) const { session_.run(command, task_); }
  // Runs it under the launcher, and returns its messages after printing them.
  std::string launch(Command command) const;

  // The source, what it has included so far, and the tools.
  Strings dependencies() const;

 private:
  void defineFirstSymbol(const std::string& preprocessed) const;

  const Session& session_;
  const Unit& unit_;
  ToolFlags flags_;
  std::string task_;
  TempDir scratch_;
  std::optional<TempDir> shared_;
  Pipeline pipeline_;
  bool reuses_;
  Strings included_;
};

}  // namespace fatlink::nvidia
