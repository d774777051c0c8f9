#include "core/driver_jobs.h"

namespace fatlink {
namespace {

// Removes one job from the front of `rest`. An argument may be empty or hold a newline, between
// quotes.
Strings takeJob(std::string_view& rest) {
  Strings argv;
  bool quoted = false;
  bool inArgument = false;
  for (; !rest.empty() && (quoted || rest.front() != '\n'); rest.remove_prefix(1)) {
    if (!quoted && rest.front() == ' ') {
      inArgument = false;
      continue;
    }
    if (!inArgument) argv.emplace_back();
    inArgument = true;
    if (rest.front() == '"') {
      quoted = !quoted;
      continue;
    }
    if (quoted && rest.front() == '\\' && rest.size() > 1) rest.remove_prefix(1);
    argv.back() += rest.front();
  }
  return argv;
}

}  // namespace

Answer askForJobs(Command command, const Strings& harmlessWrappers) {
  command.argv.insert(command.argv.begin() + 1, "-###");
  return askDriver(command, "Target: ", harmlessWrappers);
}

// Only a job's line starts with one space. clang says " (in-process)" of some.
std::vector<Strings> jobsIn(std::string_view answer) {
  std::vector<Strings> jobs;
  while (!answer.empty()) {
    if (answer.size() > 1 && answer[0] == ' ' && answer.find_first_of(" (\n", 1) != 1)
      jobs.push_back(takeJob(answer));
    const size_t end = answer.find('\n');
    answer.remove_prefix(end == std::string_view::npos ? answer.size() : end + 1);
  }
  return jobs;
}

}  // namespace fatlink
