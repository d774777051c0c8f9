// Links that stand on the PATH under a compiler's name, for builds that name no launcher.
#pragma once

#include <string>

namespace fatlink {

// Makes the directory of `fatlink --bin-dir`, and returns it.
std::string directoryOfLinks();

// Takes that directory off this process's PATH, so that its tools find the real compilers.
void dropLinksFromPath();

// Whether fatlink was started under this name through a link that stands for a compiler.
bool isCompilerLink(const std::string& program);

// The compiler itself, unless the name leads back to fatlink. Then it is the next of that name on
// the PATH. Throws if there is none.
std::string realCompiler(const std::string& compiler);

}  // namespace fatlink
