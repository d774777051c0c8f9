#include "nvidia/compile/unit_steps.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cstdio>

#include "nvidia/known_flags.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"

namespace fatlink::nvidia {

UnitSteps::UnitSteps(const Session& session, const Unit& unit, ToolFlags flags,
                     const Strings& arguments, const std::string& output, std::string task)
    : session_(session),
      unit_(unit),
      flags_(std::move(flags)),
      task_(std::move(task)),
      scratch_(session.keepTemps),
      pipeline_(pipelineFor(session.toolchain(), flags_.nvcc + arguments, scratch_.path(), task_)),
      reuses_(!session.dryRun &&
              firstUnknownNvccFlag(session.toolchain(),
                                   withFlagsOfEnvironment(session.toolchain(), unit.flags))
                  .empty()) {
  if (!session.launcher.empty() && !session.dryRun)
    shared_.emplace(session.keepTemps, directoryOf(output));
}

std::string UnitSteps::sharedFile(std::string_view name) const {
  return shared_ ? shared_->file(name) : file(name);
}

std::string UnitSteps::moduleFileName() const {
  std::string stem = fileName(unit_.source);
  stem.resize(std::min<size_t>(stem.size() - extensionOf(stem).size(), 64));
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
  return format("{}_{}.cu", stem, unit_.id);
}

// The flags follow nvcc's own, so that -std=gnu++17 or -Os has the last word.
Command UnitSteps::withHostFlags(Command step) const {
  replaceArgument(step.argv, kPipelineHostFlags, {});
  append(step.argv, flags_.host.without({Role::SideFile}).argv());
  return step;
}

std::string UnitSteps::preprocess(Command step) {
  std::string output = step.argv.back();
  const std::string depfile = file("unit.d");
  for (std::string& argument : step.argv)
    if (argument.starts_with("-D__CUDA_ARCH_LIST__=") && !flags_.archList.empty())
      argument = "-D__CUDA_ARCH_LIST__=" + flags_.archList;
  const bool likeOption = unit_.source.starts_with('-') || unit_.source.starts_with('@');
  replaceArgument(step.argv, kPipelineSource, {(likeOption ? "./" : "") + unit_.source});
  Strings early = flags_.preprocessor;
  early.emplace_back(kPipelineHostFlags);
  replaceArgument(step.argv, kPipelineHostFlags, early);
  step = withHostFlags(std::move(step));
  append(step.argv, flags_.includes);
  // With debug information on, the output would name the working directory.
  append(step.argv, {"-g0", "-MD", "-MF", depfile, "-MT", "unit"});
  run(step);
  if (session_.dryRun) return output;
  append(included_, parseDepfile(readFile(depfile)));
  defineFirstSymbol(output);
  return output;
}

void UnitSteps::defineFirstSymbol(const std::string& preprocessed) const {
  const std::string text = readFile(preprocessed);
  const std::string definition = format(
      "# 1 \"<built-in>\"\n"
      "__attribute__((visibility(\"hidden\"))) char __fatlink_unit_{} = 0;\n",
      unit_.id);
  // The first line marker names the source.
  writePieces(preprocessed, {text.substr(0, text.find('\n') + 1), definition, text});
}

Command UnitSteps::frontEnd(std::string_view tool) const {
  Command step = pipeline_.step(tool);
  setValue(step.argv, "--orig_src_file_name", moduleFileName());
  setValue(step.argv, "--orig_src_path_name", std::string(kModulePath));
  return step;
}

void UnitSteps::report(const Command& step, Outcome outcome) const {
  outcome.output = replaceAll(outcome.output, "unit.ptx", "the PTX of " + unit_.source);
  Session::expectSuccess(step, outcome, task_);
  std::fputs(outcome.output.c_str(), stderr);
}

std::string UnitSteps::launch(Command command) const {
  command.argv.insert(command.argv.begin(), session_.launcher.begin(), session_.launcher.end());
  const Outcome outcome = session_.attempt(command, Output::Capture);
  report(command, outcome);
  return outcome.output;
}

Strings UnitSteps::dependencies() const {
  Strings files{unit_.source};
  append(files, included_);
  append(files, session_.toolchain().dependencies);
  return files;
}

}  // namespace fatlink::nvidia
