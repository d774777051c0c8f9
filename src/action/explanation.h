// Says why code is generated again, if FATLINK_EXPLAIN is set. Each compile leaves hints either
// way, so that the first one that is asked can answer.
#pragma once

#include <set>

#include "action/session.h"

namespace fatlink {

class Explanation {
 public:
  // Makes this the last compile of `subject`, such as "/src/a.cu for gfx942". `digest` names the
  // code that the action takes.
  Explanation(const Session& session, std::string subject, const Action& action,
              std::string digest);
  Explanation(const Explanation&) = delete;
  Explanation& operator=(const Explanation&) = delete;
  ~Explanation();

  static bool isWanted() { return isSwitchedOn("FATLINK_EXPLAIN"); }

  // A direct hit is a last compile too. The first gives what this command's explanations have noted
  // of a source, and the second notes that again.
  static std::string recordOf(const Session& session, const std::string& source);
  static void repeat(const Session& session, const std::string& source, std::string_view record);

  // Notes a hash of each part of the code, such as a function, and reads those of the last compile.
  void setParts(const Strings& hashes);
  bool lastHad(const std::string& hash) const { return lastParts_.contains(hash); }

  // Empty unless one reason holds for all of the code, such as a flag.
  const std::string& commonReason() const { return commonReason_; }

  // Prints a line. Past the first few, it only counts them.
  void say(const std::string& what, const std::string& why);
  // For code that is compiled whole. `change` is the reason if only its digest is new.
  void sayOfWhole(const std::string& change = "its code changed");

 private:
  const Session& session_;
  std::string subject_;
  std::string digest_;
  std::string lastDigest_;
  std::string commonReason_;
  std::set<std::string> lastParts_;
  size_t lines_ = 0;
};

// "a, b, c and 40 more", with each name cut to a readable length.
std::string fewOf(const Strings& names);

}  // namespace fatlink
