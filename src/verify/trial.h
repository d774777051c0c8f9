// One run of a command under `fatlink verify`, and all that it left.
#pragma once

#include "launcher/invocation.h"
#include "support/files.h"
#include "verify/reading.h"

namespace fatlink {

// Every run of one command writes to the same temporary place, since a compiler makes ids of the
// output's name.
class Trials {
 public:
  // The call has one source, or is a link. `isOwn` says that it is one of fatlink's own commands.
  // Throws, with the reason, if it would write to a place that cannot be changed.
  Trials(const Invocation& call, bool isOwn);

  // `prefix` stands before the arguments.
  Facts run(const Strings& prefix, const Strings& environment);

  std::string file(std::string_view name) const { return temp_.file(name); }
  const std::string& directory() const { return temp_.path(); }
  const Outcome& lastOutcome() const { return outcome_; }

 private:
  std::string plainMessages(std::string_view messages) const;
  void addFiles(Facts& facts) const;

  const Invocation& call_;
  bool isOwn_;
  TempDir temp_;
  Strings arguments_;
  time_t startedAt_;
  Outcome outcome_;
};

}  // namespace fatlink
