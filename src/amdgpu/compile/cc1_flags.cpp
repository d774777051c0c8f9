#include "amdgpu/compile/cc1_flags.h"

#include "support/argv.h"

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
           "-main-file-name -MQ -mlink-builtin-bitcode -ferror-limit -source-date-epoch",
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

const PureFlags& pureHipFlags() {
  static const PureFlags flags{
      split("-cuid -fcuda-is-device -fcuda-allow-variadic-functions -fhip-new-launch-api -fgpu-rdc "
            "-fgpu-allow-device-init -fgpu-defer-diag -fgpu-exclude-wrong-side-overloads "
            "-fgpu-approx-transcendentals -fgpu-default-stream -fgpu-flush-denormals-to-zero "
            "--gpu-max-threads-per-block -fhip-fp32-correctly-rounded-divide-sqrt "
            "-fhip-kernel-arg-name "
            "-foffload-uniform-block -foffload-implicit-host-device-templates "
            "-fcuda-host-device-constexpr "
            "-fatomic-remote-memory -fatomic-fine-grained-memory -fatomic-ignore-denormal-mode "
            "-fapply-global-visibility-to-externs -fconvergent-functions ",
            " "),
      split(
          "amdgpu-internalize-symbols amdgpu-early-inline-all amdgpu-function-calls "
          "amdgpu-kernarg-preload-count amdgpu-kernarg-preload amdgpu-coerce-illegal-types "
          "amdgpu-sched-strategy amdgpu-enable-max-ilp-scheduling-strategy "
          "amdgpu-use-amdgpu-trackers "
          "amdgpu-schedule-metric-bias amdgpu-schedule-relaxed-occupancy amdgpu-mfma-vgpr-form "
          "amdgpu-disable-unclustered-high-rp-reschedule "
          "amdgpu-disable-clustered-low-occupancy-reschedule "
          "amdgpu-spill-sgpr-to-vgpr amdgpu-spill-vgpr-to-agpr amdgpu-inline-max-bb amdgpu-sroa "
          "amdgpu-unroll-threshold-private amdgpu-unroll-threshold-local "
          "amdgpu-unroll-threshold-if "
          "amdgpu-promote-alloca-to-vector-limit amdgpu-load-store-vectorizer amdgpu-sdwa-peephole "
          "amdgpu-atomic-optimizer-strategy amdgpu-dpp-combine amdgpu-scalarize-global-loads "
          "amdgpu-enable-flat-scratch amdgpu-set-wave-priority amdgpu-waitcnt-forcezero "
          "amdgpu-enable-delay-alu amdgpu-enable-vopd amdhsa-code-object-version "
          "disable-promote-alloca-to-vector disable-promote-alloca-to-lds disable-lsr "
          "disable-licm-promotion "
          "disable-machine-licm disable-machine-sink inline-threshold inlinehint-threshold "
          "unroll-threshold unroll-count unroll-max-count unroll-full-max-count unroll-runtime "
          "unroll-allow-partial unroll-partial-threshold pragma-unroll-threshold "
          "unroll-max-iteration-count-to-analyze enable-misched enable-post-misched "
          "misched-cluster "
          "enable-noalias-to-md-conversion lsr-drop-solution greedy-reverse-local-assignment "
          "greedy-regclass-priority-trumps-globalness slp-threshold vectorize-slp vectorize-loops "
          "structurizecfg-skip-uniform-regions x86-asm-syntax "
          "treat-scalable-fixed-error-as-warning",
          " ")};
  return flags;
}

bool Cc1Flag::refusesPrecompiledHeader() const {
  return startsWithAny(argv.front(), kRefusingPrefixes);
}

std::optional<std::string> prefixOfDeviceCode(const Strings& command, size_t place) {
  constexpr const char* kPackaged = "-fembed-offload-object=";
  if (command[place - 1] == "-fcuda-include-gpubinary") return "";
  if (command[place].starts_with(kPackaged)) return kPackaged;
  return std::nullopt;
}

bool showsChecksums(const Strings& command) {
  return valuesAfter(command, "--compress-debug-sections").empty();
}

std::vector<Cc1Flag> cc1FlagsOf(const Strings& command) {
  std::vector<Cc1Flag> flags;
  for (size_t place = 1; place + 1 < command.size(); place += flags.back().argv.size())
    flags.push_back(flagAt(command, place));
  return flags;
}

}  // namespace fatlink::amdgpu
