// The depfile that clang writes, for a compile that does not run it. A result is stored only where
// this has given the very bytes of the real one.
#include "support/depfile.h"

#include "amdgpu/steps.h"

namespace fatlink::amdgpu {

Depfile depfileOf(const CompileRequest& request, const Flags& flags, const Strings& files) {
  constexpr size_t kWidth = 72;
  const std::string& output = request.output;
  Depfile depfile{output.substr(0, output.size() - extensionOf(output).size()) + ".d"};
  Strings names;
  Strings targets;
  for (const Flag& flag : flags.only({Role::Depfile})) {
    names.push_back(flag.name());
    if (flag.name() == "-MF") depfile.path = flag.value;
    if (flag.name() == "-MT") targets.push_back(flag.value);
    if (flag.name() == "-MQ") targets.push_back(escapeForMake(flag.value));
  }
  if (!contains(names, "-MD") && !contains(names, "-MMD")) return {};
  if (targets.empty()) targets.push_back(escapeForMake(output));

  // A line is broken by the length of each name before it is escaped.
  size_t column = 0;
  for (const std::string& target : targets) {
    const bool breaks = column != 0 && column + target.size() > kWidth + 1;
    depfile.text += (column == 0 ? "" : breaks ? " \\\n  " : " ") + target;
    column = target.size() + (column == 0 ? 0 : breaks ? 2 : column + 1);
  }
  depfile.text += ':';
  ++column;
  for (const std::string& file : files) {
    const bool breaks = column + file.size() > kWidth;
    depfile.text += (breaks ? " \\\n  " : " ") + escapeForMake(file);
    column = (breaks ? 2 : column) + file.size() + 1;
  }
  depfile.text += '\n';
  for (size_t i = 1; contains(names, "-MP") && i < files.size(); ++i)
    depfile.text += escapeForMake(files[i]) + ":\n";
  return depfile;
}

}  // namespace fatlink::amdgpu
