#include "amdgpu/compile/cc1_flags.h"

#include <algorithm>

namespace fatlink::amdgpu {
namespace {

struct Rule {
  Cc1Scope scope;
  Strings withValue;
  Strings prefixes;
};

const std::vector<Rule> kRules = {
    {Cc1Scope::Source,
     split("-o -dependency-file -MT -dumpdir -fcuda-include-gpubinary -dwarf-debug-flags "
           "-record-command-line",
           " "),
     split("-cuid= -MP -sys-header-deps -fcolor-diagnostics -fembed-offload-object= "
           "-object-file-name=",
           " ")},
    {Cc1Scope::FrontEnd,
     split("-x -D -U -I -F -include -imacros -include-pch -isystem -iquote -idirafter -isysroot "
           "-internal-isystem -internal-externc-isystem -c-isystem -cxx-isystem -resource-dir "
           "-main-file-name -MQ -mlink-builtin-bitcode -ferror-limit",
           " "),
     split("-D -U -I -W -module-file-deps -fdebug-compilation-dir= -fcoverage-compilation-dir= "
           "-fdebug-prefix-map= -fmacro-prefix-map= -fcoverage-prefix-map= -fmessage-length= "
           "-fdiagnostics-format -pedantic -disable-free",
           " ")},
    {Cc1Scope::BackEnd, {"-mllvm"}, {}},
};
const Strings kRefusingPrefixes = split(
    "-imacros -include-pch -chain-include -fmodule -ivfsoverlay -remap-file -header-include "
    "-serialize-diag -diagnostic-log",
    " ");

Cc1Flag flagAt(const Strings& command, size_t place) {
  const std::string& flag = command[place];
  for (const Rule& rule : kRules) {
    if (contains(rule.withValue, flag)) return {{flag, command[place + 1]}, rule.scope};
    if (startsWithAny(flag, rule.prefixes)) return {{flag}, rule.scope};
  }
  return {{flag}};
}

}  // namespace

bool Cc1Flag::refusesPrecompiledHeader() const {
  return startsWithAny(argv.front(), kRefusingPrefixes);
}

std::vector<Cc1Flag> cc1FlagsOf(const Strings& command) {
  std::vector<Cc1Flag> flags;
  for (size_t place = 1; place + 1 < command.size(); place += flags.back().argv.size())
    flags.push_back(flagAt(command, place));
  return flags;
}

}  // namespace fatlink::amdgpu
