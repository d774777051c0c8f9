// The flags of clang 19 to 23 that take a value or mean something to fatlink. Any other reaches the
// compiler as it is. tests/driver/test_flag_tables.py checks the table against each compiler.
#include "core/flags.h"

namespace fatlink {
namespace {

constexpr std::string_view kHostLtoIsIgnored =
    "host halves are joined as machine code; for device code, pass --lto (LTO in CMake)";
constexpr std::string_view kUseStandalone =
    "fatlink compiles relocatable device code; for a source that needs none, use "
    "--standalone-source (STANDALONE_SOURCES in CMake)";
constexpr std::string_view kUseLauncher = "run the compiler itself, or 'fatlink COMPILER ...'";

constexpr FlagRule kClangFlags[] = {
    {"-o --output", Arity::Joined, Role::Output},
    {"-x --language", Arity::Joined, Role::Language, Handling::Implied},
    {"-c --compile", Arity::None, Role::Compile, Handling::Implied},
    {"-S --assemble -emit-llvm -emit-ast -E --preprocess -fsyntax-only", Arity::None,
     Role::OtherAction, Handling::Refused, kUseEmit},
    {"-M -MM --dependencies --user-dependencies", Arity::None, Role::OtherAction, Handling::Refused,
     "use -MD, which writes the depfile during the compile"},
    {"-### --analyze --precompile --emit-static-lib -r --version --help -help -dumpversion "
     "-dumpfullversion -dumpmachine -dumpspecs",
     Arity::None, Role::OtherAction, Handling::Refused, kUseLauncher},
    {"-print- --print- -ccc-print- --autocomplete=", Arity::Prefix, Role::OtherAction,
     Handling::Refused, kUseLauncher},
    {"-save-temps --save-temps", Arity::Prefix, Role::Unsupported, Handling::Refused, kUseEmit},
    {"-fopenmp-targets= --offload-targets= --offload= -fsycl --hipstdpar -fembed-bitcode",
     Arity::Prefix, Role::Unsupported, Handling::Refused, kUseLauncher},
    {"-working-directory", Arity::Value, Role::Unsupported, Handling::Refused,
     "run fatlink in that directory"},
    {"-sectalign -sectcreate -sectobjectsymbols -sectorder -segaddr -segcreate -segprot",
     Arity::None, Role::Unsupported, Handling::Refused, "it is for Apple's linker"},
    {"--offload-device-only --cuda-device-only --offload-host-only --cuda-host-only "
     "--gpu-bundle-output --no-gpu-bundle-output -fhip-emit-relocatable --genco",
     Arity::None, Role::OtherAction, Handling::Implied},
    {"-v --verbose", Arity::None, Role::Unsupported},

    {"-MD --write-dependencies", Arity::None, Role::Depfile},
    {"-MMD --write-user-dependencies", Arity::None, Role::Depfile},
    {"-MP", Arity::None, Role::Depfile},
    {"-MF", Arity::Joined, Role::Depfile},
    {"-MT", Arity::Joined, Role::Depfile},
    {"-MQ", Arity::Joined, Role::Depfile},
    {"-Wp,-MD, -Wp,-MMD,", Arity::Prefix, Role::Depfile, Handling::Refused, "use -MD -MF FILE"},
    {"--coverage -coverage -ftest-coverage -fprofile-arcs -fstack-usage", Arity::None,
     Role::SideFile},
    {"-gsplit-dwarf -ftime-trace -fsave-optimization-record -foptimization-record- -save-stats "
     "--save-stats -fproc-stat-report -fdump- -fcallgraph-info",
     Arity::Prefix, Role::SideFile},
    {"-serialize-diagnostics --serialize-diagnostics -dependency-dot -dependency-file -dumpdir "
     "-gen-cdb-fragment-path",
     Arity::Value, Role::SideFile},
    {"-MJ", Arity::Joined, Role::Unsupported},

    {"-D --define-macro", Arity::Joined, Role::Macro},
    {"-U --undefine-macro", Arity::Joined, Role::Macro},
    {"-I --include-directory", Arity::Joined, Role::IncludeDirectory},
    {"-isystem -cxx-isystem -stdlib++-isystem -isystem-after -iquote -idirafter "
     "--include-directory-after",
     Arity::Joined, Role::SystemIncludeDirectory},
    {"-include --include", Arity::Joined, Role::ForcedInclude},
    {"-imacros --imacros", Arity::Joined, Role::ForcedInclude},
    {"-std= --std=", Arity::Prefix, Role::Standard},
    {"--std", Arity::Value, Role::Standard},

    {"--rocm- --hip-path= --hip-version= --hip-device-lib -nogpu --no-offloadlib --offloadlib "
     "--no-offload-inc --offload-inc -nocuda --no-default-config --config- --gcc- -stdlib= "
     "--target= -nostdinc -nobuiltininc -nostdlibinc",
     Arity::Prefix, Role::Toolchain},
    {"--config --sysroot -resource-dir -target --stdlib -ccc-install-dir -ccc-gcc-name -specs "
     "--specs",
     Arity::Value, Role::Toolchain},
    {"-B --prefix -isysroot", Arity::Joined, Role::Toolchain},

    {"--offload-arch --cuda-gpu-arch --amdgpu-target", Arity::Value, Role::Architecture},
    {"--no-offload-arch= --no-cuda-gpu-arch=", Arity::Prefix, Role::Unsupported, Handling::Refused,
     "leave that architecture out of --arch (ARCHS in CMake)"},
    {"-fgpu-rdc -fcuda-rdc", Arity::None, Role::Relocatable, Handling::Implied},
    {"-fno-gpu-rdc -fno-cuda-rdc", Arity::None, Role::NotRelocatable, Handling::Ignored,
     kUseStandalone},
    {"--offload-new-driver --no-offload-new-driver", Arity::None, Role::Other, Handling::Implied},
    {"--offload-jobs= -offload-jobs= -parallel-jobs= --parallel-jobs=", Arity::Prefix, Role::Jobs},
    {"--lto -foffload-lto", Arity::Prefix, Role::DeviceLto},
    {"-flto -ffat-lto-objects", Arity::Prefix, Role::HostLto, Handling::Ignored, kHostLtoIsIgnored},
    {"--compress --offload-compress", Arity::None, Role::Compress, Handling::Ignored, kUseCompress},

    {"-mllvm", Arity::Value, Role::CodeGeneration},
    {"-O", Arity::Prefix, Role::Optimisation},
    {"-mcode-object-version= -mwavefrontsize64 -mno-wavefrontsize64 -mcumode -mno-cumode "
     "-mtgsplit -mno-tgsplit -mamdgpu- -mno-amdgpu-",
     Arity::Prefix, Role::CodeGeneration},
    {"-munsafe-fp-atomics -mno-unsafe-fp-atomics -fatomic- -fno-atomic- -fgpu- -fno-gpu- -fhip- "
     "-fno-hip- -fcuda- -fno-cuda- --gpu- -mprintf-kind=",
     Arity::Prefix, Role::Device},
    {"-Xarch_", Arity::PrefixAndValue, Role::Device},

    {"-l", Arity::Joined, Role::Library},
    {"-L --library-directory", Arity::Joined, Role::LibraryDirectory},
    {"-Xlinker --for-linker", Arity::Value, Role::Linker},
    {"-Wl,", Arity::Prefix, Role::LinkerList},
    {"-Xoffload-linker", Arity::PrefixAndValue, Role::DeviceLinker},
    {"-static --static -static-pie", Arity::None, Role::StaticLink},
    {"--hip-link --offload-link", Arity::None, Role::OffloadLink, Handling::Implied},

    // These would otherwise be taken for a shorter flag with a joined value.
    {"-object -undef -bundle -bind_at_load -ObjC -ObjC++ -I-", Arity::None},
    {"-unwindlib= -objc", Arity::Prefix},

    {"-Xopenmp-target= -Xoffload-compiler", Arity::PrefixAndValue},
    {"-A -F -G -T -V -b -u -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -iframework "
     "-iframeworkwithsysroot -iapinotes-modules -ivfsoverlay -vfsoverlay --vfsoverlay "
     "--analyzer-output -dsym-dir -client_name -compatibility_version -current_version "
     "-dylinker_install_name -pagezero_size -reexport_library -seg1addr -sub_library "
     "-sub_umbrella -undefined",
     Arity::Joined},
    {"-mmlir -Xclang -Xclangas -Xanalyzer -Xassembler -Xpreprocessor -Xcuda-fatbinary "
     "-Xcuda-ptxas -Xopenmp-target -Xmicrosoft-visualc-tools-root "
     "-Xmicrosoft-visualc-tools-version -Xmicrosoft-windows-sdk-root "
     "-Xmicrosoft-windows-sdk-version -Xmicrosoft-windows-sys-root -Zlinker-input -z -e -rpath "
     "--param --rtlib --assert --force-link --dyld-prefix --mhwdiv -meabi -mthread-model "
     "-imultilib -include-pch --include-prefix --include-with-prefix --include-with-prefix-after "
     "--include-with-prefix-before --system-header-prefix --no-system-header-prefix "
     "-fdebug-compilation-dir -fexperimental-openacc-macro-override -fmodule-implementation-of "
     "-fmodules-user-build-path -module-dependency-dir -fnew-alignment -ftrapv-handler "
     "-object-file-name -hlsl-entry -validator-version -arcmt-migrate-report-output "
     "-ccc-arcmt-migrate "
     "-ccc-objcmt-migrate --bootclasspath --CLASSPATH --classpath --encoding --extdirs --resource "
     "--output-class-directory -alias_list -allowable_client -arch -arch_only -bundle_loader "
     "-darwin-target-variant -darwin-target-variant-triple -dylib_file -exported_symbols_list "
     "-filelist -force_load -framework -image_base -init -install_name -lazy_framework "
     "-lazy_library -multiply_defined -multiply_defined_unused -read_only_relocs "
     "-reexport_framework -seg_addr_table -seg_addr_table_filename -segs_read_only_addr "
     "-segs_read_write_addr -umbrella -unexported_symbols_list -weak_framework -weak_library "
     "-weak_reference_mismatches",
     Arity::Value},
};

}  // namespace

const FlagTable& clangFlagTable() {
  static const FlagTable table(kClangFlags);
  return table;
}

}  // namespace fatlink
