// The flags of nvcc 12 and 13, and the bare host flags that CMake lets it forward. Any other flag
// reaches nvcc as it is. tests/driver/test_flag_tables.py checks the table against `nvcc --help`.
#include "nvidia/flags.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kUseStandalone =
    "fatlink always compiles relocatable device code; for a source that needs none, use "
    "--standalone-source (STANDALONE_SOURCES in CMake)";
constexpr std::string_view kUseLauncher = "run nvcc itself, or 'fatlink nvcc ...'";
constexpr std::string_view kUseArch = "it chooses an architecture: use --arch, or ARCHS in CMake";

constexpr FlagRule kNvccFlags[] = {
    {"-o --output-file", Arity::Value, Role::Output},
    {"-x --x", Arity::Value, Role::Language, Handling::Implied},
    {"-c --compile", Arity::None, Role::Compile, Handling::Implied},
    {"-dc --device-c", Arity::None, Role::RelocatableCompile, Handling::Implied},
    {"-dw --device-w", Arity::None, Role::Compile, Handling::Refused, kUseStandalone},
    {"-dlink --device-link", Arity::None, Role::DeviceLink, Handling::Refused,
     "use 'fatlink link'"},
    {"-link --link", Arity::None, Role::Other, Handling::Refused, kUseLauncher},
    {"-cubin --cubin", Arity::None, Role::DeviceCompile, Handling::Implied},
    {"-ptx --ptx", Arity::None, Role::DeviceCompile, Handling::Refused, kUseEmit},
    {"-fatbin --fatbin", Arity::None, Role::DeviceCompile, Handling::Refused, kUseEmit},
    {"--offload-device-only", Arity::None, Role::OtherAction, Handling::Implied},
    {"-cuda --cuda -optix-ir --optix-ir -ltoir --ltoir -E "
     "--preprocess -fdevice-syntax-only --fdevice-syntax-only",
     Arity::None, Role::OtherAction, Handling::Refused, kUseEmit},
    {"-M --generate-dependencies -MM --generate-nonsystem-dependencies", Arity::None,
     Role::OtherAction, Handling::Refused, "use -MD, which writes the depfile during the compile"},
    {"-lib --lib -run --run -r --relocatable-link -clean --clean-targets -V --version -h --help "
     "-code-ls --list-gpu-code -arch-ls --list-gpu-arch -nodlink --no-device-link",
     Arity::None, Role::OtherAction, Handling::Refused, kUseLauncher},
    {"--dry-run -dryrun --dryrun", Arity::None, Role::OtherAction},
    {"-v --verbose", Arity::None, Role::Unsupported},
    {"--keep-temps -keep --keep -save-temps --save-temps", Arity::None, Role::Unsupported},
    {"-keep-dir --keep-dir -odir --output-directory", Arity::Value, Role::Unsupported,
     Handling::Ignored, "-o names the output, and --keep-temps says where the other files are"},
    {"-time --time -fdevice-time-trace --fdevice-time-trace", Arity::Value, Role::Unsupported,
     Handling::Ignored,
     "'fatlink report' shows each step's time, and 'fatlink nvcc ...' writes it"},
    {"-hls --host-linker-script", Arity::Value, Role::Unsupported, Handling::Ignored,
     "fatlink places a large fat binary by itself"},
    {"-objtemp --objdir-as-tempdir -jobserver --jobserver", Arity::None, Role::Other,
     Handling::Implied},
    {"-t --threads", Arity::Joined, Role::Jobs},

    {"-MD --generate-dependencies-with-compile", Arity::None, Role::Depfile},
    {"-MMD --generate-nonsystem-dependencies-with-compile", Arity::None, Role::Depfile},
    {"-MP --generate-dependency-targets", Arity::None, Role::Depfile},
    {"-MF --dependency-output", Arity::Value, Role::Depfile},
    {"-MT --dependency-target-name", Arity::Value, Role::Depfile},

    {"-D --define-macro", Arity::Joined, Role::Macro},
    {"-U --undefine-macro", Arity::Joined, Role::Macro},
    {"-I --include-path --include-directory", Arity::Joined, Role::IncludeDirectory},
    {"-isystem --system-include", Arity::Joined, Role::SystemIncludeDirectory},
    {"-iquote", Arity::Joined, Role::SystemIncludeDirectory},
    {"-idirafter", Arity::Joined, Role::SystemIncludeDirectory},
    {"-include --pre-include", Arity::Joined, Role::ForcedInclude},
    {"-imacros", Arity::Joined, Role::ForcedInclude},
    {"-std --std", Arity::Value, Role::Standard},
    {"-optf --options-file", Arity::Value, Role::OptionsFile},

    {"-ccbin --compiler-bindir -ldir --libdevice-directory -target-dir --target-directory",
     Arity::Value, Role::Toolchain},
    {"-noprof --dont-use-profile -allow-unsupported-compiler --allow-unsupported-compiler",
     Arity::None, Role::Toolchain},

    {"-arch --gpu-architecture -code --gpu-code -gencode --generate-code", Arity::Value,
     Role::Architecture, Handling::Refused, kUseArch},
    {"--cuda-arch-list", Arity::Value, Role::ArchitectureList},
    {"-rdc --relocatable-device-code", Arity::Value, Role::Relocatable, Handling::Implied, "",
     "true"},
    {"-rdc --relocatable-device-code", Arity::Value, Role::NotRelocatable, Handling::Refused,
     kUseStandalone},
    {"--lto -lto -dlto --dlink-time-opt", Arity::None, Role::DeviceLto},
    {"--no-compress -no-compress", Arity::None, Role::Compress, Handling::Ignored, kUseCompress},
    {"--no-compress -compress-mode --compress-mode", Arity::Value, Role::Compress,
     Handling::Ignored, kUseCompress, "none"},
    {"--compress -compress-mode --compress-mode", Arity::Value, Role::Compress, Handling::Ignored,
     kUseCompress},
    {"--compress -Xfatbin", Arity::Value, Role::Compress, Handling::Ignored, kUseCompress,
     "-compress-all --compress-all -compress -compress=true --compress=true"},
    {"-G --device-debug", Arity::None, Role::DeviceDebug},
    {"-maxrregcount --maxrregcount", Arity::Value, Role::RegisterLimit},
    {"-cudart --cudart", Arity::Value, Role::Runtime},

    {"-l --library", Arity::Joined, Role::Library},
    {"-L --library-path", Arity::Joined, Role::LibraryDirectory},
    {"-Xlinker --linker-options", Arity::Value, Role::LinkerList},
    {"-Xnvlink --nvlink-options", Arity::Value, Role::DeviceLinker},
    {"-Xcompiler --compiler-options", Arity::Value, Role::HostList},

    {"-use_fast_math --use_fast_math -extended-lambda --extended-lambda -expt-extended-lambda "
     "--expt-extended-lambda -expt-relaxed-constexpr --expt-relaxed-constexpr -restrict --restrict "
     "-extra-device-vectorization --extra-device-vectorization",
     Arity::None, Role::Device},
    {"-Xptxas --ptxas-options", Arity::Value, Role::Device},
    {"-Xcudafe", Arity::Value, Role::Device},
    {"-Xcicc", Arity::Value, Role::Device},
    {"-ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream "
     "--default-stream",
     Arity::Value, Role::Device},

    // The host compiler has these three too, with other values.
    {"-O --optimize", Arity::Joined, Role::Other, Handling::Kept, "", "0 1 2 3 4 5 6 7 8 9"},
    {"-m --machine", Arity::Joined, Role::Other, Handling::Kept, "", "32 64"},
    {"-Werror --Werror", Arity::Value, Role::Other, Handling::Kept, "",
     "all-warnings cross-execution-space-call reorder default-stream-launch missing-launch-bounds "
     "ext-lambda-captures-this deprecated-declarations"},
    {"-f -W -m -g -O -pthread -pedantic -pipe -nostd -stdlib= -B --coverage", Arity::Prefix,
     Role::Host},
    {"--sysroot --param", Arity::Value, Role::Host},

    // These would otherwise be taken for the host compiler's, or for -l.
    {"-g -gen-opt-lto -lineinfo -force-cl-env-setup -forward-unknown-opts "
     "-forward-unknown-to-host-compiler -forward-unknown-to-host-linker -Wreorder "
     "-Wdefault-stream-launch -Wmissing-launch-bounds -Wext-lambda-captures-this "
     "-Wno-deprecated-declarations -Wno-deprecated-gpu-targets"},
    // The rest of those without a value. Nothing is reused under a flag that is in no row.
    {"--debug --gen-opt-lto --generate-line-info --forward-unknown-opts "
     "--forward-unknown-to-host-compiler --forward-unknown-to-host-linker --Wreorder "
     "--Wdefault-stream-launch --Wmissing-launch-bounds --Wext-lambda-captures-this "
     "--Wno-deprecated-declarations --Wno-deprecated-gpu-targets -w --disable-warnings --m64 "
     "-noeh --no-exceptions -shared --shared -nohdinitlist --no-host-device-initializer-list "
     "-nohdmoveforward --no-host-device-move-forward --no-align-double -keep-device-functions "
     "--keep-device-functions -src-in-ptx --source-in-ptx -res-usage --resource-usage -ewp "
     "--extensible-whole-program -err-no --display-error-number "
     "-no-err-no --no-display-error-number -reloc-ptx --relocatable-ptx"},
    {"-Xfatbin -Xarchive --archive-options --Werror --optimize --machine -arbin --archiver-binary "
     "-cudadevrt --cudadevrt -opt-info --optimization-info -Ofc --Ofast-compile -dopt --dopt "
     "-ftemplate-backtrace-limit --ftemplate-backtrace-limit -ftemplate-depth --ftemplate-depth "
     "-static-global-template-stub --static-global-template-stub "
     "-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility -split-compile "
     "--split-compile -split-compile-extended --split-compile-extended -run-args --run-args -idp "
     "--input-drive-prefix -ddp --dependency-drive-prefix -dp --drive-prefix -e --entries "
     "-diag-error --diag-error -diag-suppress --diag-suppress -diag-warn --diag-warn -brief-diag "
     "--brief-diagnostics -jtd --jump-table-density -device-stack-protector "
     "--device-stack-protector -frandom-seed --frandom-seed -sanitize --sanitize -qpp-config "
     "--qpp-config -fdevice-sanitize --fdevice-sanitize",
     Arity::Value},
};

}  // namespace

const FlagTable& nvccFlagTable() {
  static const FlagTable table(kNvccFlags);
  return table;
}

}  // namespace fatlink::nvidia
