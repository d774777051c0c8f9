#include "core/session.h"

#include <cstdio>

#include "support/error.h"
#include "support/files.h"

namespace fatlink {

Outcome Session::attempt(const Command& command, Output output) const {
  if (dryRun || verbose) std::fprintf(dryRun ? stdout : stderr, "%s\n", spell(command).c_str());
  return dryRun ? Outcome() : execute(toolchain().asTool(command), output);
}

void Session::run(const Command& command, const std::string& task) const {
  expectSuccess(command, attempt(command, Output::Inherit), task);
}

void Session::expectSuccess(const Command& command, const Outcome& outcome,
                            const std::string& task) {
  if (outcome.status == 0) return;
  std::fputs(outcome.output.c_str(), stderr);
  const std::string tool = fileName(command.argv.front());
  if (outcome.status < 0) fail("cannot {}: {} crashed or was killed", task, tool);
  fail("cannot {}: {} exited with status {}", task, tool, outcome.status);
}

}  // namespace fatlink
