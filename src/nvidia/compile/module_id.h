// The module id keeps a source's static and anonymous names apart from every other source's.
//
// nvcc makes it of the source's real path and its first external symbol. If there is no such
// symbol, it takes the time and its process id, so the id is new in every compile. fatlink keeps
// nvcc's id, but puts a *seed* in the place of the time.
//
// The seed is a hash of the command if the id must be unique, as in relocatable code. In a whole
// program only the host's symbols must be unique. So all commands share one seed, and those symbols
// get an id of their own at the end.
//
// cicc and ptxas work on a placeholder of the same length, so that other checkouts and build
// directories share their results. cudafe++ and the host compiler get the id itself, because they
// keep it where no symbol table shows it.
#pragma once

#include "compile/compile.h"

namespace fatlink::nvidia {

// Makes the step of a front end leave the id in its file. Returns the text that the id ends with if
// it takes the seed.
std::string prepareModuleId(Command& frontEnd, const Session& session,
                            const CompileRequest& request, bool mustBeUnique);

class IdPlaceholder {
 public:
  explicit IdPlaceholder(std::string real);

  const std::string& text() const { return placeholder_; }

  std::string restoreText(std::string_view text) const;
  // These two change the file, and return false if it holds the placeholder in another form too.
  bool restoreSource(const std::string& path) const;
  bool restoreCubin(const std::string& path) const;

 private:
  std::string real_;
  std::string placeholder_;
};

}  // namespace fatlink::nvidia
