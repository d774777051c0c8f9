"""With --lto, and for stock bitcode, kernels take in what they call across files.

FATLINK_TEST_SEED and FATLINK_TEST_PROGRAMS choose the random programs.
"""

import os

import pytest

from amdgpu import linking
from amdgpu import test_random_programs as programs
from amdgpu.linking import Steps, assert_names
from amdgpu.oracle import disassembly, rules
from amdgpu.oracle.disassembly import function_names
from amdgpu.random_programs import generator, printer
from amdgpu.test_random_programs import runner  # noqa: F401
from support import inspection, toolchain
from support.store import empty_store, statistics

SEEDS = programs.SEEDS if "FATLINK_TEST_PROGRAMS" in os.environ else programs.SEEDS[:8]


def waves(ws, path):
    return {name: k["occupancy"]["waves"] for name, k in inspection.kernels(ws, path).items()}


def assert_no_fewer_waves_than_stock(ws, hipcxx, arch, bitcode, linked):
    stock = ["--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-O3", "-nogpulib", "-flto"]
    internalise = "-Wl,-plugin-opt=-amdgpu-internalize-symbols"
    ws.run(hipcxx, *stock, internalise, *bitcode, "-o", "stock.elf")
    ours, theirs = waves(ws, linked), waves(ws, "stock.elf")
    assert ours.keys() == theirs.keys()
    assert not {name: (ours[name], least) for name, least in theirs.items() if ours[name] < least}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_satisfies_the_oracle(ws, seed):
    programs.link_and_check(ws, seed, *programs.TARGETS[seed % len(programs.TARGETS)], ["--lto"])


@pytest.mark.skipif(not programs.RUNNABLE, reason="needs an AMD GPU or a launcher")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_the_cpu(ws, runner, seed):  # noqa: F811
    arch, version = programs.RUNNABLE[seed % len(programs.RUNNABLE)]
    built = programs.link_and_check(ws, seed, arch, version, ["--lto"])
    programs.assert_gpu_agrees(ws, runner, arch, *built)


# The others name registers that only --max-threads allows.
@pytest.mark.parametrize("seed", [s for s in SEEDS if not generator.generate(s, False).max_threads])
def test_random_program_has_no_fewer_waves_than_stock(ws, seed):
    arch, version = programs.TARGETS[seed % len(programs.TARGETS)]
    steps = Steps(ws, toolchain.hipcxx(version), arch)
    program = generator.generate(seed, has_agprs=arch.startswith("gfx9"))
    program.constructed = []  # A stock link makes each constructor a kernel.
    bitcode = [
        steps.stock(f"file{i}.o", printer.source(program, i), *linking.device_only(arch))
        for i in range(program.files)
    ]
    steps.link(*bitcode)
    assert_no_fewer_waves_than_stock(ws, steps.hipcxx, arch, bitcode, "linked.elf")


def link(ws, hipcxx, arch="gfx942", **sources):
    steps = Steps(ws, hipcxx, arch)
    return steps.link("--lto", *(steps.compile(n, text, "--lto") for n, text in sources.items()))


def test_calls_across_files_are_inlined_and_the_rest_is_not_generated(ws, hipcxx):
    code = link(
        ws,
        hipcxx,
        kernel="""
            struct Cell { __device__ Cell(unsigned); unsigned value; };
            __device__ unsigned apply(unsigned (*)(unsigned), unsigned);
            __device__ unsigned twice(unsigned);
            __global__ void run(unsigned* out) { *out = apply(twice, Cell(*out).value); }
        """,
        library="""
            struct Cell { __device__ Cell(unsigned); unsigned value; };
            __device__ Cell::Cell(unsigned x) : value(x + 1) {}
            __device__ unsigned apply(unsigned (*f)(unsigned), unsigned x) { return f(x); }
            __device__ unsigned twice(unsigned x) { return 2 * x; }
            __device__ void unreached() { asm volatile("no such instruction"); }
        """,
    )
    assert function_names(code) == ["_Z3runPj"]


PRESSURE = """
    NOINLINE __device__ unsigned heavy(unsigned x) {
      unsigned live[100];
      _Pragma("unroll") for (unsigned& v : live) { v = x; KEEP(v); }
      _Pragma("unroll") for (unsigned& v : live) { KEEP(v); x ^= v; }
      return x;
    }
"""


@pytest.mark.parametrize("callee", ["heavy", "hook"])
def test_callee_keeps_to_its_kernels_minimum_of_waves(ws, hipcxx, callee):
    kernel = f"""
        __device__ unsigned heavy(unsigned);
        __device__ unsigned (*hook)(unsigned) = heavy;
        __global__ __launch_bounds__(256) __attribute__((amdgpu_waves_per_eu(8)))
        void run(unsigned* out) {{ *out = {callee}(*out); }}
    """
    rules.check(link(ws, hipcxx, kernel=kernel, heavy=PRESSURE))
    assert waves(ws, "linked.elf") == {"_Z3runPj": 8}


def test_statics_of_one_name_stay_apart_and_each_exists_once(ws, hipcxx):
    counter = """
        static __device__ unsigned count;
        __device__ unsigned NAME() { return ++count; }
    """
    kernel = """
        __device__ unsigned first(), second();
        __global__ void NAME(unsigned* out) { *out = first() + second(); }
    """
    texts = {"first": counter, "second": counter, "a": kernel, "b": kernel}
    code = link(ws, hipcxx, **{name: text.replace("NAME", name) for name, text in texts.items()})
    assert len([symbol for symbol in code.symbols if symbol.name.startswith("_ZL5count")]) == 2


def test_two_definitions_are_an_error(steps):
    twins = [steps.compile(name, "__device__ void twin() {}", "--lto") for name in "ab"]
    assert_names(steps.link_fails(*twins), "duplicate symbol: twin()", "a.o", "b.o")


def test_relink_generates_only_the_kernels_that_an_edit_reaches(ws, steps):
    kernels = """
        __device__ unsigned left(unsigned), right(unsigned);
        __global__ void a(unsigned* out) { *out = left(*out); }
        __global__ void b(unsigned* out) { *out = right(*out); }
    """
    objects = [
        steps.compile("kernels", kernels, "--lto"),
        steps.compile("other", "__global__ void c(unsigned* out) { *out = 3; }", "--lto"),
        "callees.o",
    ]

    def relink(factor, env):
        callees = f"""
            __device__ unsigned left(unsigned x) {{ return x * {factor}; }}
            __device__ unsigned right(unsigned x) {{ return x + 1; }}
        """
        steps.compile("callees", callees, "--lto")
        ws.fatlink("link", *steps.target, *objects, "-o", "linked.elf", env=env)
        return (ws / "linked.elf").read_bytes()

    env = empty_store(ws)
    before, after = relink(3, env), relink(5, env)
    counts = statistics(ws, env)
    assert (counts["kernels reused"], counts["kernels compiled"]) == ("2", "4")
    assert before != after == relink(5, empty_store(ws))


def test_part_of_the_kernel_library_has_no_fewer_waves_than_stock(ws):
    kernels, hipcxx = toolchain.ROOT / "kernels", toolchain.hipcxx()
    ws.fatlink("generate", kernels / "spec.py", "-o", "made", "--only=op=sum type=f32 unroll!=2")
    listed = (ws / "made/manifest.txt").read_text().splitlines()
    names = [line.split()[0] for line in listed if line and not line.startswith("#")]
    ws.write("all.cu", "".join(f'#include "made/{name}"\n' for name in names))
    flags = ["-O3", "-std=c++17", "-DFATLINK_UNFILTERED", "-Imade", f"-I{kernels}"]
    flags += [f"-I{kernels / 'include'}"]
    sources = [
        "all.cu",
        "made/coll_tables.cu",
        kernels / "dispatch.cu",
        kernels / "device_memory.cu",
    ]
    steps = Steps(ws, hipcxx, "gfx942")
    bitcode = [f"{index}.o" for index in range(len(sources))]
    for source, output in zip(sources, bitcode, strict=True):
        ws.fatlink("compile", *steps.target, "--lto", *flags, source, "-o", output)
    assert len(steps.link(*bitcode).kernels) > 1
    assert_no_fewer_waves_than_stock(ws, hipcxx, "gfx942", bitcode, "linked.elf")


@pytest.mark.parametrize("debug", ["-g", "-gline-tables-only"])
def test_debug_information_follows_a_callee_into_another_files_kernel(ws, hipcxx, debug):
    steps = Steps(ws, hipcxx, "gfx942")
    callee = """
        static __device__ unsigned calls;
        __device__ unsigned callee(unsigned x) { USE_VGPR(77, x); return x + ++calls; }
    """
    kernels = """
        __device__ unsigned callee(unsigned);
        __global__ void a(unsigned* out) { *out = callee(*out); }
        __global__ void b(unsigned* out) { *out = callee(2); }
    """
    texts = {"callee": callee, "kernels": kernels}
    code = steps.link(*(steps.compile(name, text, "--lto", debug) for name, text in texts.items()))
    verified = ws.run(toolchain.llvm_tool("llvm-dwarfdump"), "--verify", code.path)
    assert "No errors" in verified.stdout
    marked = next(i for i in disassembly.read_instructions(code) if i.text.startswith("v77, v"))
    symbolizer = [toolchain.llvm_tool("llvm-symbolizer"), "--basenames", f"--obj={code.path}"]
    assert_names(ws.run(*symbolizer, hex(marked.address)).stdout, "callee.cu:4", "kernels.cu:")


def test_lds_of_a_function_that_is_called_through_a_pointer_is_the_kernels(ws, hipcxx):
    code = link(
        ws,
        hipcxx,
        kernel="""
            extern __shared__ unsigned staged[16];
            extern __device__ unsigned (*hook)(unsigned);
            __global__ void run(unsigned* out) {
              __shared__ unsigned own[8];
              MARK_LDS(1, staged, 64);
              MARK_LDS(2, own, 32);
              *out = hook(*out);
            }
        """,
        library="""
            __shared__ unsigned staged[16];
            __device__ unsigned read(unsigned x) { MARK_LDS(1, staged, 64); return staged[x]; }
            __device__ unsigned (*hook)(unsigned) = read;
        """,
    )
    assert all(use.address is not None for use in rules.check(code)["_Z3runPj"].lds)
    assert code.kernel("run").lds == 96
