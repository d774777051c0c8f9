#include "core/pure_jobs.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/ADT/StringSet.h>

namespace fatlink {
namespace {

llvm::StringSet<> setOf(std::string_view names) {
  llvm::StringSet<> set;
  for (const std::string& name : split(names, " ")) set.insert(name);
  return set;
}

// Each takes the next argument.
const llvm::StringSet<>& flagsWithValue() {
  static const llvm::StringSet<> flags = setOf(
      "-o -x -D -U -I -isystem -idirafter -iquote -iprefix -isysroot -imultiarch -imultilib "
      "-internal-isystem -internal-externc-isystem -c-isystem -cxx-isystem -resource-dir "
      "-dumpdir -dumpbase -dumpbase-ext -auxbase -auxbase-strip -main-file-name --param "
      "-triple -aux-triple -target-cpu -aux-target-cpu -tune-cpu -target-feature "
      "-aux-target-feature -target-abi -mrelocation-model -pic-level -mfloat-abi -mfpmath "
      "-mregparm -mthread-model -meabi -stack-protector -stack-protector-buffer-size "
      "-function-alignment -preferred-function-alignment -ferror-limit -ftemplate-depth "
      "-ftrapv-handler -dwarf-debug-flags -record-command-line -source-date-epoch");
  return flags;
}

// By their names up to any "=". -fno-NAME and -mno-NAME count as -fNAME and -mNAME.
const llvm::StringSet<>& plainFlags() {
  static const llvm::StringSet<> flags = setOf(
      // How the job is run.
      "-cc1 -quiet -emit-obj -emit-llvm-bc -emit-llvm-uselists -disable-free -pipe "
      "-clear-ast-before-backend -disable-llvm-verifier -discard-value-names -fpreprocessed "
      "-fworking-directory -nostdinc -nostdinc++ -nostdsysteminc -nobuiltininc -nogpulib "
      "--no-offloadlib --offload-new-driver --no-offload-new-driver -undef -fembed-offload-object "
      // Messages.
      "-w -pedantic -pedantic-errors -fcolor-diagnostics -fdiagnostics-color -fdiagnostics-urls "
      "-fdiagnostics-show-option -fdiagnostics-show-caret -fdiagnostics-show-template-tree "
      "-fdiagnostics-show-note-include-stack -fdiagnostics-absolute-paths -fcaret-diagnostics "
      "-fdiagnostics-fixit-info -fansi-escape-codes -fmessage-length -fmax-errors -fshow-column "
      "-fshow-source-location -felide-type -fspell-checking -ftemplate-backtrace-limit "
      "-fmacro-backtrace-limit -fconstexpr-backtrace-limit -fconcepts-diagnostics-depth "
      // The language.
      "-std -ansi -fgnuc-version -fdeprecated-macro -fskip-odr-check-in-gmf -fexceptions "
      "-fcxx-exceptions -fignore-exceptions -frtti -frtti-data -fsigned-char -funsigned-char "
      "-fshort-enums -fwchar-type -fsigned-wchar -fshort-wchar -fchar8_t -fpermissive -fbuiltin "
      "-ffreestanding -fthreadsafe-statics -fsized-deallocation -faligned-allocation "
      "-faligned-new -fnew-alignment -fabi-version -fclang-abi-compat -fms-extensions -fdeclspec "
      "-fgnu-keywords -foperator-names -faccess-control -felide-constructors -fcoroutines "
      "-fconcepts -ftemplate-depth -fconstexpr-depth -fconstexpr-steps -fconstexpr-ops-limit "
      "-fbracket-depth -fimplicit-modules -fcxx-modules -fdollars-in-identifiers -ftrigraphs "
      "-fdigraphs -fpack-struct -fmax-type-align -flax-vector-conversions -fenable-matrix "
      "-fnative-half-type -fnative-half-arguments-and-returns -ffloat16-excess-precision "
      "-fbfloat16-excess-precision -fstrict-flex-arrays -fdelayed-template-parsing -pthread "
      "-fopenmp -fopenmp-simd -fopenmp-version -fopenmp-extensions -fuse-cxa-atexit "
      "-fexperimental-library -ffile-reproducible -fassume-sane-operator-new -fcheck-new "
      // Floating point.
      "-ffast-math -fmath-errno -frounding-math -ftrapping-math -fsignaling-nans -fsigned-zeros "
      "-ffinite-math-only -funsafe-math-optimizations -fassociative-math -freciprocal-math "
      "-fapprox-func -ffp-contract -ffp-exception-behavior -ffp-eval-method -fdenormal-fp-math "
      "-fdenormal-fp-math-f32 -complex-range -fcomplex-arithmetic -fcx-limited-range "
      "-fcx-fortran-rules -fexcess-precision -fprotect-parens -cl-finite-math-only -fveclib "
      // The optimiser.
      "-vectorize-loops -vectorize-slp -ftree-vectorize -ftree-loop-vectorize -ftree-slp-vectorize "
      "-fvect-cost-model -funroll-loops -funroll-all-loops -floop-interchange -fpeel-loops "
      "-finline "
      "-finline-functions -finline-hint-functions -finline-limit -finline-max-stacksize "
      "-fstrict-aliasing -relaxed-aliasing -no-struct-path-tbaa -no-pointer-tbaa -fstrict-enums "
      "-fstrict-overflow -fstrict-return -fstrict-vtable-pointers -fwrapv -fwrapv-pointer -ftrapv "
      "-fdelete-null-pointer-checks -ffinite-loops -fjump-tables -foptimize-sibling-calls "
      "-fmerge-all-constants -fmerge-constants -fsemantic-interposition "
      "-fhalf-no-semantic-interposition -ftrivial-auto-var-init -flifetime-dse -fschedule-insns "
      "-fschedule-insns2 -fomit-frame-pointer -fprefetch-loop-arrays -fgnu-unique "
      // The object.
      "-fPIC -fpic -fPIE -fpie -pic-is-pie -fplt -fcommon -fvisibility -ftype-visibility "
      "-fvisibility-inlines-hidden -ffunction-sections -fdata-sections -funique-section-names "
      "-faddrsig -fautolink -fident -Qn -Qy -funwind-tables -fasynchronous-unwind-tables "
      "-fdwarf2-cfi-asm -fuse-init-array -fzero-initialized-in-bss -ftls-model -femulated-tls "
      "-fdirect-access-external-data -falign-functions -falign-loops -fstack-protector "
      "-fstack-protector-all -fstack-protector-strong -fstack-clash-protection -fcf-protection "
      "-fzero-call-used-regs -frandom-seed -frecord-gcc-switches -fkeep-inline-functions "
      "-fkeep-static-consts -fverbose-asm "
      // Debug information.
      "-g -g0 -g1 -g2 -g3 -ggdb -ggdb1 -ggdb2 -ggdb3 -gdwarf -gdwarf-3 -gdwarf-4 -gdwarf-5 -gz "
      "-grecord-gcc-switches -gno-record-gcc-switches -gcolumn-info -gno-column-info "
      "-gstrict-dwarf "
      "-gkey-instructions -gpubnames -ggnu-pubnames -gheterogeneous-dwarf -debug-info-kind "
      "-dwarf-version -debugger-tuning -debug-info-macro -fdebug-compilation-dir "
      "-fcoverage-compilation-dir -fdebug-prefix-map -fmacro-prefix-map -ffile-prefix-map "
      "-fcoverage-prefix-map -fvar-tracking -fvar-tracking-assignments -fdebug-info-for-profiling "
      "-feliminate-unused-debug-types --compress-debug-sections -gsimple-template-names "
      // The assembler, and GCC's long form of --param.
      "--32 --64 -EL --noexecstack --gdwarf-4 --gdwarf-5 --gdwarf2 --debug-prefix-map --param "
      "--fatal-warnings --crel");
  return flags;
}

bool isPlainFlag(llvm::StringRef flag, const PureFlags& more) {
  // A macro, a directory, a level, a warning, a builtin or a property of the machine.
  if (startsWithAny(flag, {"-D", "-U", "-I", "-O", "-W", "-fno-builtin-"})) return true;
  if (flag.starts_with("-m"))
    return !startsWithAny(flag, {"-mllvm", "-mlink-", "-module", "-mmlir"});
  std::string name = flag.split('=').first.str();
  if (name.starts_with("-fno-")) name.erase(2, 3);
  return plainFlags().contains(name) || contains(more.flags, name);
}

}  // namespace

std::string firstUnknownFlag(const Strings& flags, const PureFlags& more) {
  for (size_t i = 0; i < flags.size(); ++i) {
    const bool hasNext = i + 1 < flags.size();
    if (flags[i] == "-mllvm" && hasNext) {
      if (!more.hasLlvmOption(flags[++i])) return "-mllvm " + flags[i];
    } else if (flagsWithValue().contains(flags[i]) && hasNext) {
      ++i;
    } else if (!isPlainFlag(flags[i], more)) {
      return flags[i];
    }
  }
  return "";
}

bool PureFlags::hasLlvmOption(std::string_view option) const {
  return option.starts_with('-') &&
         contains(llvmOptions, llvm::StringRef(option).ltrim('-').split('=').first);
}

}  // namespace fatlink
