#include "action/action.h"

namespace fatlink {

Action Action::under(CutOff kind, std::string standIn, Strings results) const {
  Action action = *this;
  action.inputs.clear();
  action.outputs = std::move(results);
  action.cutOff = kind;
  action.digest = std::move(standIn);
  return action;
}

std::string keyOf(const Action& action) {
  // This stops compiling when Action gains a member, until that has a place here.
  const auto& [command, then, tool, inputs, outputs, cutOff, digest, toolPaths, toolFiles, isHeavy,
               hidesFullDisk, kernels, label, threadsFlag] = action;
  const auto argumentsOf = [](const Strings& argv) {
    return argv.empty() ? "" : hashOf({argv.begin() + 1, argv.end()});
  };
  Strings parts{tool,
                argumentsOf(command.argv),
                argumentsOf(then),
                hashOf(command.environment),
                command.directory,
                hashOf(outputs),
                std::to_string(static_cast<int>(cutOff)),
                digest};
  for (const Input& input : inputs) append(parts, {input.name, hashOfBytes(input.contents)});
  return hashOf(parts);
}

}  // namespace fatlink
