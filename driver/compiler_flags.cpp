#include "compiler_flags.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace fatlink {
namespace {

constexpr std::string_view kBoth = "-D -U -I -L -l -include -isystem --include-directory";

constexpr std::string_view kClang =
    "-B -F -mllvm -idirafter -imacros -include-pch -iprefix -iquote -isysroot -isystem-after "
    "-ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -cxx-isystem -resource-dir -target "
    "-u -z --config --param --sysroot --serialize-diagnostics -serialize-diagnostics";

constexpr std::string_view kNvcc =
    "-ccbin --compiler-bindir --compiler-options --ptxas-options --nvlink-options --linker-options "
    "--define-macro --undefine-macro --include-path --system-include --pre-include --library "
    "--library-path -std --std -maxrregcount --maxrregcount -default-stream --default-stream "
    "--Werror -diag-suppress --diag-suppress -diag-error --diag-error -diag-warn "
    "--diag-warn -ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt --prec-sqrt -t --threads "
    "-split-compile --split-compile -cudart --cudart -cudadevrt --cudadevrt -optf --options-file "
    "--optimize -ftemplate-depth --ftemplate-depth -dopt --dopt -gencode --generate-code -arch "
    "-code -rdc --relocatable-device-code -static-global-template-stub -Ofc --Ofast-compile";

}  // namespace

bool takesSeparateValue(std::string_view flag) {
  // -Xclang, -Xptxas, -Xarch_device and the rest of that family, unless the value is joined.
  if (flag.starts_with("-X")) return flag.find('=') == std::string_view::npos;
  return std::ranges::any_of(std::array{kBoth, kClang, kNvcc},
                             [&](auto list) { return contains(split(list, " "), flag); });
}

}  // namespace fatlink
