"""Compiles that are easy to get wrong give the compiler's result, also from a warm cache."""

import pytest

from launcher.launching import CACHED, launch
from nvidia import steps
from support import toolchain
from support.store import empty_store, statistics
from trust.vendors import AMD, kernel
from verify import verifying
from verify.verifying import expect_alike, expect_right, script

STATICS = """
    static __device__ int state;
    static void* address_of_state() { return &state; }
    static __global__ void lonely(int* o) { *o = state++; }
    template <class F> __global__ void each(F f, int* o) { f(o); }
    void* volatile kept[] = {(void*)lonely, address_of_state()};
    __global__ void plain(int* o) { *o = 2; }
"""
HOST_LTO = [
    "-flto",
    "-flto=thin",
    "-flto -ffat-lto-objects",
    "-Xarch_host -flto",
]


@pytest.mark.parametrize("flags", HOST_LTO)
@pytest.mark.parametrize("rdc", ["-fno-gpu-rdc", "-fgpu-rdc"])
def test_host_code_that_stays_bitcode(ws, hipcxx, flags, rdc):
    ws.write("a.cu", STATICS)
    expect_right(ws, *verifying.clang(hipcxx).command, rdc, *flags.split(), "-c", "a.cu")


@pytest.mark.parametrize("flags", ["-flto", "-flto,-ffat-lto-objects"])
def test_gccs_lto_keeps_the_kernels(ws, flags):
    """GCC's IR cannot be compared, so the linked programs are."""
    ws.write("a.cu", STATICS + "int main() {}")
    for name, maker in ("stock", "env"), ("ours", toolchain.FATLINK):
        ws.run(maker, *verifying.nvcc().command, f"-Xcompiler={flags}", "-c", "a.cu")
        ws.link_program("sm_90", "-flto", "a.o", output=name)
    assert " 0 functions" not in ws.fatlink("diff", "--code", "stock", "ours").stdout


def test_pieces_have_the_code_of_the_whole(ws, hipcxx):
    """Each kernel depends on something that the compiler knows only of the whole module."""
    source = """
        constexpr const char* names = "crimson\\0emerald";
        __device__ const char* cursor;
        extern "C" __device__ __attribute__((weak, visibility("default"))) void as_in_hip() {
          __builtin_trap();
        }
        static __device__ int never_written = 5;
        __device__ __attribute__((noinline)) float shared(float x, int n) { return x * n + 1; }
        __global__ void seek(int offset) { cursor = names + offset; }
        __global__ void tell(long* o) { *o = cursor - names; }
        __global__ void first(float* p) { *p = shared(*p, 3); }
        __global__ void second(float* p) { p[1] = shared(p[2], 3) + never_written; }
        __global__ void fuses(float* p) {
          float product;
          {
        #pragma clang fp contract(off)
            product = p[0] * p[1];
          }
          *p = product + p[2];
        }
        __global__ __attribute__((amdgpu_flat_work_group_size(1, 512))) void total(float* p) {
          __shared__ float part[4096];
          const int t = __builtin_amdgcn_workitem_id_x();
          const int filled = __builtin_amdgcn_workgroup_size_x() / 64 * 8;
          if (t < filled) part[t] = p[t];
        #pragma unroll
          for (int half = 2048; half >= 64; half /= 2) {
            __builtin_amdgcn_s_barrier();
            if ((t < half) & (t + half < filled)) part[t] += part[t + half];
          }
          if (t < 64) p[t] = part[t];
        }
    """
    env = empty_store(ws)
    for flags in ["-O3"], ["-ffp-contract=fast"]:
        command = [*verifying.clang(hipcxx).command, *flags, "-c", "a.cu"]
        ws.write("a.cu", source)
        expect_alike(ws, *command, env=env)
        ws.write("a.cu", source.replace("t < 64", "t < 32"))
        before = int(statistics(ws, env)["kernels compiled"])
        ws.fatlink(*command, env=env)
        assert int(statistics(ws, env)["kernels compiled"]) == before + 1
        expect_alike(ws, *command, env=env)


# Those that matter in each project's own build.
ORDINARY_AMD = {
    "ggml": "-O3 -DNDEBUG -std=gnu++17 -fPIC -Wno-pedantic -MD -MT a.o -MF a.d",
    "GROMACS": "-O3 -fno-gpu-rdc -ffast-math -munsafe-fp-atomics -fdenormal-fp-math=ieee"
    " -fcuda-flush-denormals-to-zero -fno-slp-vectorize -Wno-pass-failed",
    "Kokkos": "-O2 -g -fno-gpu-rdc -std=gnu++20 -pthread -fopenmp-simd",
    "RCCL": "-O3 -fgpu-rdc -fvisibility=hidden -fPIC -Werror=uninitialized --offload-compress"
    " -mllvm --amdgpu-kernarg-preload-count=16",
    "PyTorch": "-O3 -fPIC -std=c++17 -fno-gpu-rdc -fclang-abi-compat=17 -fvisibility=hidden"
    " -D__HIP_NO_HALF_OPERATORS__=1 --offload-compress -ffunction-sections",
    "Composable Kernel": "-O3 -fno-offload-uniform-block -mllvm --lsr-drop-solution=1"
    " -mllvm -enable-post-misched=0 -mllvm -amdgpu-early-inline-all=true"
    " -mllvm -amdgpu-function-calls=false",
}
ORDINARY_NVIDIA = {
    "ggml": "-forward-unknown-to-host-compiler -O3 -std=c++17 -use_fast_math -extended-lambda"
    " -compress-mode=size -Xcompiler=-fPIC,-Wall,-Wno-pedantic -MD -MT a.o -MF a.d -x cu",
    "GROMACS": "-O3 -use_fast_math -static-global-template-stub=false -Xptxas=-warn-double-usage"
    " -Xptxas=-Werror -diag-suppress=177 -Xcompiler=-fexcess-precision=fast,-funroll-all-loops"
    " -Xcompiler=-fopenmp,-mavx2,-mfma",
    "Kokkos": "-extended-lambda -Wext-lambda-captures-this -expt-relaxed-constexpr -std=c++20"
    " -ccbin g++ -rdc=true -Xcompiler -fopenmp,-march=native -g -lineinfo",
    "NCCL": "-dc -O3 --expt-extended-lambda -Xptxas -maxrregcount=96 -Xfatbin -compress-all"
    " --compiler-options -fvisibility=hidden",
    "PyTorch": "--generate-dependencies-with-compile --dependency-output a.d"
    " --expt-relaxed-constexpr --compiler-options -fPIC -std=c++17 --threads 2"
    " -Xcudafe --diag_suppress=cc_clobber_ignored -U__CUDA_NO_HALF_OPERATORS__",
}
ORDINARY = [(verifying.clang, flags) for flags in ORDINARY_AMD.values()]
ORDINARY += [(verifying.nvcc, flags) for flags in ORDINARY_NVIDIA.values()]


@pytest.mark.parametrize(("make", "flags"), ORDINARY, ids=[*ORDINARY_AMD, *ORDINARY_NVIDIA])
def test_ordinary_commands_are_reused(ws, make, flags):
    ws.write("a.cu", STATICS)
    command = [*make().command, *flags.split(), "-c", "a.cu"]
    assert launch(ws, *command)[1] in CACHED
    if make is verifying.nvcc:
        assert not steps.tools_run(ws.fatlink(*command, env={"FATLINK_VERBOSE": 1}).stderr)
    else:
        env = empty_store(ws)
        ws.fatlink(*command, env=env)
        ws.fatlink(*command, env=env)
        counts = statistics(ws, env)
        assert counts["kernels reused"] == counts["kernels compiled"] != "0"
    expect_alike(ws, *command)


# The flags, the file that a tool then reads, and its two texts.
SUB_TOOL_FILES = {
    "host options": ("-Xcompiler=@file", "-fno-stack-protector", "-fstack-protector-all"),
    "ptxas options": ("-Xptxas=--options-file=file", "-O3", "-O0"),
    "nvcc options": ("--options-file file", "-DDIGIT=1", "-DDIGIT='1'"),
    "gcc specs": (
        "-Xcompiler=-specs=HERE/file",
        "*cc1plus:\n+ -O0\n",
        "*cc1plus:\n+ -fpack-struct\n",
    ),
}


@pytest.mark.parametrize(("flags", "old", "new"), SUB_TOOL_FILES.values(), ids=SUB_TOOL_FILES)
def test_file_that_one_of_nvccs_tools_reads(ws, flags, old, new):
    ws.write("a.cu", f"{STATICS}\n#ifdef DIGIT\nint digit = DIGIT;\n#endif\n")
    command = [
        *verifying.nvcc().command,
        *flags.replace("HERE", str(ws.path)).split(),
        "-c",
        "a.cu",
    ]
    ws.write("file", old)
    ws.fatlink(*command)
    ws.write("file", new)
    expect_right(ws, *command)


@pytest.mark.parametrize("directive", [".incbin", ".include"])
def test_file_that_the_assembler_reads(ws, compiler, directive):
    ws.write("a.cu", f'asm(".data\\nblob: {directive} \\"blob.s\\"\\n.text");\n{STATICS}')
    command = [*compiler.command, "-c", "a.cu"]
    ws.write("blob.s", ".byte 1\n")
    ws.fatlink(*command)
    ws.write("blob.s", ".byte 2\n")
    expect_right(ws, *command)


WRAPPERS = {
    "flag": 'exec "$REAL" -DVALUE="$WANTED" "$@"',
    "environment": 'CPATH=$WANTED exec "$REAL" "$@"',
    "flag for compiles": 'case "$*" in *" -c "*) MORE=-DVALUE=$WANTED ;; esac\n"$REAL" $MORE "$@"',
}


@pytest.mark.parametrize("body", WRAPPERS.values(), ids=WRAPPERS)
def test_wrapper_that_adds_something(ws, compiler, body):
    for value in "12":
        ws.write(f"{value}/value.h", f"#define VALUE {value}\n")
    text = "#ifndef VALUE\n#include <value.h>\n#endif\n__global__ void k(int* o) { *o = VALUE; }"
    ws.write("a.cu", text)
    wrapper = script(ws, f"bin/{compiler.path.name}", body.replace("$REAL", str(compiler.path)))
    command = [*compiler.behind(wrapper).command, "-c", "a.cu"]
    ws.fatlink(*command, env={"WANTED": 1})
    expect_right(ws, *command, env={"WANTED": 2})


def test_wrapper_of_nvccs_host_compiler(ws):
    body = 'for word; do [ "$word" = -c ] && exec g++ $MORE "$@"; done\nexec g++ "$@"'
    ws.write("a.cu", STATICS)
    command = [*verifying.nvcc().command, "-ccbin", script(ws, "c++", body), "-c", "a.cu"]
    ws.fatlink(*command, env={"MORE": "-fno-stack-protector"})
    expect_right(ws, *command, env={"MORE": "-fstack-protector-all"})


def test_line_in_a_lambdas_name_with_clang_as_nvccs_host_compiler(ws):
    host = toolchain.find_program("clang++-19", "clang++-19")
    text = """template <class F> const char* nameOf(F) { return __PRETTY_FUNCTION__; }
        const char* label() { return nameOf([] {}); }"""
    command = [*verifying.nvcc().command, "-ccbin", host, "-c", "a.cu"]
    ws.write("a.cu", text)
    ws.fatlink(*command)
    ws.write("a.cu", "// A new first line.\n" + text)
    expect_alike(ws, *command)


def test_host_warning_that_spans_two_lines(ws):
    ws.write("a.cu", "int first(const int used,\n          const int unused) { return used; }")
    expect_alike(ws, *verifying.nvcc().command, "-Xcompiler=-Wall,-Wextra", "-c", "a.cu")


def test_kernel_whose_launch_bounds_have_commas(ws):
    text = """
        template <class, class> struct Policy { static constexpr int threads = 64; };
        template <class T> __launch_bounds__(Policy<T, int>::threads) __global__ void k() {}
        __device__ int seen;
        void launch() { k<float><<<1, 1>>>(); }
    """
    ws.write("a.cu", text)
    expect_alike(ws, *verifying.nvcc().command, "-c", "a.cu")


def test_one_source_in_two_folders_gets_two_ids(ws, compiler):
    ws.write("fill.cu", STATICS.replace("__global__ void plain", "static __global__ void plain"))
    for name in "one", "two":
        ws.write(f"{name}/config.h", f"#define kept kept_{name}\n")
        command = [
            *compiler.command,
            compiler.rdc,
            "-Xcompiler" if compiler.vendor is not AMD else "-w",
            "-fPIC",
            "-include",
            "config.h",
            "-c",
            "../fill.cu",
        ]
        output = ["-o", f"{name}.o"] if compiler.vendor is AMD else []
        ws.run("env", "-C", name, toolchain.FATLINK, *command, *output)
    objects = sorted(ws.path.glob("*/*.o"))
    link = ["--hip-link", "-shared"] if compiler.vendor is AMD else ["-dlink"]
    ws.run(compiler.path, compiler.flags[0], compiler.rdc, *link, *objects, "-o", "both")


ASKED_FOR = [(verifying.clang, name) for name in ('"local.h"', "<local.h>", "LOCAL")]


@pytest.mark.parametrize(("make", "name"), [*ASKED_FOR, (verifying.nvcc, '"local.h"')])
def test_header_that_only_has_include_asked_for(ws, make, name):
    compiler = make()
    config = f"""
        #define LOCAL "local.h"
        #if __has_include({name})
        #define TILE 222
        #else
        #define TILE 111
        #endif
    """
    ws.write("config.h", config)
    for each in "abc":
        ws.write(f"{each}.cu", f'#include "{ws / "config.h"}"\n' + kernel(each, "*out = TILE;"))
    vendor = compiler.vendor
    sources = [f"--device-source={ws / each}.cu" for each in ("abc" if vendor is AMD else "a")]

    def build(directory, env=None):
        options = ["-I.", f"--build-dir={directory}", "-j1", "-o", "lib.o"]
        ws.fatlink(*vendor.step("build"), *sources, *options, env=env)
        return (ws / "lib.o").read_bytes()

    before = build("kept")
    ws.write("local.h", "")
    clean = build("clean", empty_store(ws))
    assert before != clean == build("kept") == build("new")


def test_has_include_in_a_system_header_costs_no_reuse(ws, compiler):
    ws.write("system/config.h", "#if __has_include(<absent.h>)\n#endif\n#include <version>\n")
    ws.write("a.cu", kernel("a", before="#include <config.h>"))
    step = compiler.vendor.step("build")
    command = [*step, "-isystem", "system", "a.cu", "--build-dir=build", "-v", "-o", "a.o"]
    assert "a.cu" in ws.fatlink(*command).stderr
    assert "a.cu" not in ws.fatlink(*command).stderr


@pytest.mark.parametrize("flags", ["-frecord-gcc-switches", "-g -grecord-gcc-switches"])
def test_recorded_command_line_is_the_same_in_every_build(ws, flags):
    ws.write("a.cu", kernel("a"))
    compiler = verifying.clang()

    def build():
        step = compiler.vendor.step("build")
        ws.fatlink(*step, *flags.split(), "a.cu", "-o", "a.o", env=empty_store(ws))
        return (ws / "a.o").read_bytes()

    assert build() == build()
