// A link through the launcher. fatlink finds the device code by asking the tools, in one of two
// ways: the compiler hands it to fatlink in the place of its device linker, or, where the compiler
// does no device link, the host linker says which objects and archive members it takes.
#pragma once

#include "launcher/invocation.h"

namespace fatlink {

inline Refusal nothingToLink() {
  return {Reason::NothingToLink, "the link has no relocatable device code without an image"};
}

struct LinkResult {
  int status = 0;
  std::optional<Refusal> refusal;  // Why fatlink has made no image.
  std::string captured;
  bool isRefused = false;  // The compiler linked it, and fatlink has removed it again.
};

// Removes the program and returns 1 if one of `images`, which the link has made for it, holds a
// device variable that a library of the program has in an image of its own.
int refuseSecondCopies(const Invocation& call, const Strings& images);

// Throws a refusal if it has run nothing and the command is one for the compiler alone.
LinkResult linkWithDeviceCode(const Session& session, const Invocation& call,
                              const std::string& scratch);

}  // namespace fatlink
