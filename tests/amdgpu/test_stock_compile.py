"""The launcher's compile leaves what the compiler would, and reuses what is unchanged."""

import hashlib
import itertools
import re

import pytest

from amdgpu import linking
from amdgpu.linking import bare
from amdgpu.oracle import disassembly
from support import toolchain
from support.code_object import unbundle
from support.store import empty_store, statistics

ARCHS = ["gfx942", "gfx1100"]
SOURCE = """
    template <int N> __device__ float poly(float x) {
      _Pragma("unroll") for (int i = 0; i < N; ++i) x = x * (x + i) + 3;
      return x;
    }
    template <int N> __global__ __launch_bounds__(256) void run(float* p) {
      __shared__ float staged[256];
      staged[THREAD] = poly<N>(p[THREAD]);
      p[THREAD] = staged[255 - THREAD] + poly<3>(*p);
    }
    __global__ void other(float* p) { *p *= 7; }
    void* kernels[] = {(void*)run<4>, (void*)run<40>};
"""


def command(hipcxx, *flags):
    archs = [f"--offload-arch={arch}" for arch in ARCHS]
    return [hipcxx, "-x", "hip", "-O3", "-fPIC", *archs, *linking.BARE, *flags, "-c"]


def kernels_of(ws, name):
    """For each architecture and kernel, its instructions and what its descriptor says."""
    ws.run("g++", "-shared", f"{name}.o", "-o", f"{name}.so")
    found = {}
    for arch, code in unbundle(ws / f"{name}.so").items():
        functions = disassembly.read_functions(code)
        for kernel in code.kernels.values():
            text = [(i.opcode, i.text) for i in functions[kernel.entry].instructions]
            end = max(place for place, (opcode, _) in enumerate(text) if opcode == "s_endpgm")
            found[arch, kernel.name] = text[:end], kernel.vgprs, kernel.lds, kernel.stack
    return found


@pytest.mark.parametrize("flag", ["-g0", "-g", "-ffast-math"])
def test_self_contained_object_has_stocks_kernels(ws, hipcxx, flag):
    ws.write("a.cu", bare(SOURCE, "host.h"))
    ws.run(*command(hipcxx, flag), "a.cu", "-o", "stock.o")
    assert not ws.fatlink(*command(hipcxx, flag), "a.cu", "-o", "ours.o").stderr
    ours = kernels_of(ws, "ours")
    assert len(ours) == 6
    assert ours == kernels_of(ws, "stock")


def test_callee_of_several_pieces_takes_its_references_by_value_as_in_stock(ws, hipcxx):
    callee = "static NOINLINE __device__ float product(const float& x) { return x * x; }"
    body = "float x = p[1];" + "x = x * x + p[3];" * 16 + "*p = product(x);"
    kernels = [f"__global__ void k{n}(float* p) {{ {body} }}" for n in range(3)]
    ws.write("a.cu", bare(callee + "".join(kernels), "host.h"))
    ws.run(*command(hipcxx), "a.cu", "-o", "stock.o")
    ws.fatlink(*command(hipcxx), "a.cu", "-o", "ours.o")
    ours = kernels_of(ws, "ours")
    assert [stack for *_, stack in ours.values()] == [0] * 6
    assert ours == kernels_of(ws, "stock")


# `second` reaches these helpers in another order than the module has them in.
FORCED_INLINING = """
    #define HELPER(name) \\
      static __attribute__((always_inline)) __device__ void name(int* p, int n, int* s, int* u)
    HELPER(inner) {
      int t[2] = {p[THREAD], s[0]};
      for (int i = 0; i < n; ++i) {
        if (p[2] > s[0]) t[1] += u[1];
        if (p[2] > s[0]) t[1] += u[1];
      }
      s[0] += t[1] * p[n];
      s[1] += t[0] + t[1];
    }
    HELPER(outer) {
      int t[2] = {p[2 + THREAD], s[0]};
      for (int i = 0; i < 2; ++i) {
        u[1] *= t[0] + s[0];
        if (n > 3) p[n] = t[0];
      }
      inner(p, n, t, s);
      s[1] += t[0] + t[1];
    }
    #define KERNEL(name, one, another)                    \\
      __global__ void name(int* p, int n) {               \\
        int s[2] = {p[8], p[9]}, u[2] = {p[THREAD], 1};   \\
        one(p, n, s, u);                                  \\
        another(p, n, s, u);                              \\
        *p = s[0] * s[1] + u[0] * u[1];                   \\
      }
    KERNEL(first, outer, inner)
    KERNEL(second, inner, outer)
"""


def test_forced_inlining_in_a_piece_has_stocks_order(ws, hipcxx):
    ws.write("a.cu", bare(FORCED_INLINING, "host.h"))
    ws.run(*command(hipcxx), "a.cu", "-o", "stock.o")
    ws.fatlink(*command(hipcxx), "a.cu", "-o", "ours.o")
    assert kernels_of(ws, "ours") == kernels_of(ws, "stock")


def test_each_offload_driver_keeps_its_own_code(ws):
    """The new one optimises twice."""
    hipcxx = toolchain.hipcxx(23)
    ws.write("a.cu", bare(FORCED_INLINING, "host.h"))
    for name, flag in ("old", "--no-offload-new-driver"), ("new", "--offload-new-driver"):
        ws.run(*command(hipcxx, flag), "a.cu", "-o", "stock.o")
        ws.fatlink(*command(hipcxx, flag), "a.cu", "-o", f"{name}.o")
        assert kernels_of(ws, name) == kernels_of(ws, "stock")
    assert kernels_of(ws, "old") != kernels_of(ws, "new")


def test_source_without_device_code_is_not_compiled_a_second_time(ws):
    ws.write("a.cu", "int answer() { return 42; }")
    arguments = [*command(toolchain.hipcxx(), "-cuid=fixed"), "a.cu", "-o", "a.o"]
    assert "to the compiler" not in ws.fatlink(*arguments, env={"FATLINK_VERBOSE": 1}).stderr
    ours = ws.run("objdump", "-srt", "a.o").stdout
    ws.run(*arguments)
    assert ours == ws.run("objdump", "-srt", "a.o").stdout


def compiled_and_reused(ws, env):
    counts = statistics(ws, env)
    return [int(counts["kernels compiled"]), int(counts["kernels reused"])]


@pytest.mark.parametrize("relocatable", ["-fno-gpu-rdc", "-fgpu-rdc"])
def test_another_checkout_reuses_all_and_equals_its_own_clean_build(ws, hipcxx, relocatable):
    def build(directory, env):
        ws.write(f"{directory}/a.cu", bare(SOURCE + "static __global__ void own() {}", "host.h"))
        source = [f"-I{directory}", "-MD", "a.cu", "-o", f"{directory}.o"]
        ws.run(
            "env",
            "-C",
            directory,
            toolchain.FATLINK,
            *command(hipcxx, relocatable),
            *source,
            env=env,
        )
        return (ws / directory / f"{directory}.o").read_bytes()

    env = empty_store(ws)
    build("first", env)
    assert build("second", env) == build("second", empty_store(ws))
    assert compiled_and_reused(ws, env) == [8, 8]
    # Each has the symbols that the compiler would give it, so both go into one library.
    ws.run(*command(hipcxx, relocatable), "-Ifirst", "-MD", "first/a.cu", "-o", "stock.o")
    names = [ws.run("nm", name).stdout for name in ("first/first.o", "second/second.o", "stock.o")]
    assert len({re.search(r"__hip_cuid_\w+", text)[0] for text in names}) == 3
    assert len({re.sub(r"[0-9a-f]{14,16}", "", text).count("\n") for text in names}) == 1


def test_bitcode_of_moved_assembly_is_that_of_a_clean_build(ws):
    def build(text, env):
        ws.write("a.cu", bare(text + "__global__ void keeps(int x) { KEEP(x); }", "host.h"))
        ws.fatlink(*command(toolchain.hipcxx(), "-fgpu-rdc"), "a.cu", "-o", "a.o", env=env)
        return (ws / "a.o").read_bytes()

    used, empty = (empty_store(ws) for _ in range(2))
    build("", used)
    assert build("/* moves it */", used) == build("/* moves it */", empty)


def test_symbols_that_host_code_names_in_other_files_have_one_order(ws):
    hipcxx = toolchain.hipcxx()
    declared = "".join(f"__global__ void k{n}(); extern __device__ int v{n};" for n in range(40))
    uses = "".join(f"k{n}<<<one, one>>>(); *out++ = &v{n};" for n in range(40))
    launch = 'extern "C" int __hipPushCallConfiguration(dim3, dim3);'
    ws.write(
        "a.cu", bare(f"{launch} {declared} void use(void** out, dim3 one) {{ {uses} }}", "host.h")
    )
    objects = set()
    for _ in range(4):
        ws.fatlink(*command(hipcxx, "-fgpu-rdc"), "a.cu", "-o", "a.o", env=empty_store(ws))
        objects.add((ws / "a.o").read_bytes())
    (only,) = objects
    assert b"__clang_gpu_used_external" in only


def test_unit_id_whose_hash_begins_with_zero_shares_results_too(ws):
    def arguments(number):
        return [*command(hipcxx, "-fgpu-rdc"), "a.cu", "-o", f"{number}.o"]

    def begins_with_zero(number):
        unit = re.search(r"-cuid=(\w+)", ws.run(hipcxx, "-###", *arguments(number)[1:]).stderr)[1]
        return hashlib.md5(unit.encode()).digest()[7] < 0x10

    hipcxx = toolchain.hipcxx()
    ws.write("a.cu", bare(SOURCE + "static __global__ void own() {}", "host.h"))
    env = empty_store(ws)
    for wanted in (False, True):
        number = next(n for n in itertools.count() if begins_with_zero(n) == wanted)
        ws.fatlink(*arguments(number), env=env)
    assert compiled_and_reused(ws, env) == [8, 8]
    image = linking.Steps(ws, hipcxx, "gfx942").link(f"{number}.o")
    (own,) = (name for name in image.kernels if "own" in name)
    assert f"__hip_cuid_{own.rpartition('.')[2]}\n" in ws.run("nm", f"{number}.o").stdout


def test_kernel_edit_generates_neither_the_other_kernels_nor_the_host_half(ws):
    hipcxx = toolchain.hipcxx()
    env = empty_store(ws) | {"FATLINK_EXPLAIN": 1}
    for text in (SOURCE, SOURCE.replace("*= 7", "*= 9")):
        ws.write("a.cu", bare(text, "host.h"))
        said = ws.fatlink(*command(hipcxx), "a.cu", "-o", "ours.o", env=env).stderr
    assert sorted(re.findall(r"for (\S+): compiling (\w+)", said)) == [
        (arch, "other") for arch in sorted(ARCHS)
    ]
    ws.run(*command(hipcxx), "a.cu", "-o", "stock.o")
    assert kernels_of(ws, "ours") == kernels_of(ws, "stock")


@pytest.mark.parametrize(
    "fault",
    [
        "__device__ void missing(); __global__ void undefined() { missing(); }",
        "__global__ void large(int* p) { __shared__ volatile int s[99999]; s[*p] = 1; }",
        "#ifdef __gfx942__\n#error only here\n#endif",
    ],
)
def test_failure_is_the_compilers_and_leaves_no_object(ws, fault):
    ws.write("a.cu", bare(SOURCE, "host.h") + fault)
    arguments = [*command(toolchain.hipcxx()), "a.cu", "-o", "a.o"]
    stock = ws.run(*arguments, ok=False)
    ours = ws.fatlink(*arguments, ok=False)
    temporary = r"/\S+\.o"
    assert re.sub(temporary, "", ours.stderr) == re.sub(temporary, "", stock.stderr)
    assert ours.returncode == stock.returncode
    assert sorted(path.name for path in ws.path.iterdir()) == ["a.cu"]


# No call goes through a pointer, so the module is cut into pieces.
SHARED_STATE = """
    constexpr const char* names = "crimson\\0emerald";
    static __device__ unsigned counter;
    __device__ const char* cursor;
    static NOINLINE __device__ unsigned scaled(unsigned x) { KEEP(x); return 3 * x; }
    __global__ void seek(unsigned* out) { cursor = names + 8, *out = scaled(1); }
    __global__ void tell(unsigned* out) { *out = scaled(cursor - names); }
    __global__ void add(unsigned* out) { *out = counter += 5; }
    __global__ void read(unsigned* out) { *out = counter; }
    int main() { show(seek), show(tell), show(add), show(read); }
"""


@linking.needs_any_gpu
def test_program_runs(ws, hipcxx):
    arch = linking.arch_to_run("gfx942")
    ws.write("a.cu", bare(SHARED_STATE, "host.h"))
    ws.fatlink(*command(hipcxx, f"--offload-arch={arch}"), "a.cu", "-o", "a.o")
    output = ws.run_on_gpu(arch, ws.link_program(arch, "a.o")).stdout
    assert output.split() == ["3", "24", "5", "5"]


@pytest.mark.parametrize("driver", ["--no-offload-new-driver", "--offload-new-driver"])
def test_relocatable_object_has_stocks_bitcode_and_a_kernel_edit_spares_the_host(ws, driver):
    hipcxx = toolchain.hipcxx()
    env = empty_store(ws) | {"FATLINK_EXPLAIN": 1}
    arguments = [*command(hipcxx, "-fgpu-rdc", "-cuid=fixed", driver), "a.cu", "-o", "a.o"]
    for text in (SOURCE, SOURCE.replace("*= 7", "*= 9")):
        ws.write("a.cu", bare(text, "host.h"))
        said = ws.fatlink(*arguments, env=env).stderr
    assert sorted(re.findall(r"for (\S+): compiling", said)) == sorted(ARCHS)
    steps = linking.Steps(ws, hipcxx, "gfx942")
    ours = steps.link("a.o").data
    ws.run(*arguments)
    assert ours == steps.link("a.o").data
