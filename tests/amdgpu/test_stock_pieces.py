"""Sources that are hard to cut keep the compiler's code, and an edit still compiles one kernel."""

import hashlib
import re

import pytest

from support import toolchain
from support.code_object import unbundle
from support.store import empty_store
from verify import verifying

PLAIN = "".join(f"__global__ void k{n}(int* p) {{ *p = scaled<{n}>(p[1]); }}\n" for n in range(3))
SCALED = """
template <int N> __device__ int scaled(int x) {
  int product = x * (N + 2);
  return product + 1;
}
"""
HARD = {
    "virtual calls": """
        extern "C" __attribute__((weak, visibility("default")))
        __device__ void __cxa_pure_virtual() { __builtin_trap(); }
        struct Shape { __device__ virtual ~Shape() {} __device__ virtual int area() = 0; };
        struct Square : Shape { int n; __device__ int area() override { return scaled<1>(n); } };
        __device__ void* operator new(size_t, void* place) { return place; }
        __device__ inline void operator delete(void*) noexcept {}
        __device__ inline void operator delete(void*, size_t) noexcept {}
        __global__ void make(Square* p) { new (p) Square; }
        __global__ void use(Shape* p, int* out) { *out = p->area(); }
        """,
    "a table beside a real call, both with shared memory": """
        __shared__ int staged[64];
        __device__ int left(int x) { staged[x] = x; return staged[1]; }
        __device__ int right(int x) { return x * x; }
        __device__ int (*table[])(int) = {left, right};
        __global__ void dispatch(int* p) { *p = table[*p](p[1]); }
        __attribute__((noinline)) __device__ int wide(int* p) {
          __shared__ int own[32];
          asm volatile("" ::: "v90");
          own[*p] = 1;
          return own[2];
        }
        __global__ void direct(int* p) { *p = wide(p); }
        """,
    "a function as a template's argument": """
        __device__ int negated(int x) { return -x; }
        template <int (*F)(int)> __global__ void apply(int* p) { *p = F(*p); }
        template __global__ void apply<negated>(int*);
        """,
}


def compiled_by_edit(ws, command, source, old, new):
    env = empty_store(ws)
    ws.write("a.cu", source)
    verifying.expect_alike(ws, *command, env=env)
    ws.write("a.cu", source.replace(old, new))
    said = ws.fatlink(*command, env=env | {"FATLINK_EXPLAIN": 1}).stderr
    verifying.expect_alike(ws, *command, env=env)
    return re.findall(r"gfx942: compiling (.*?): ", said)


@pytest.mark.parametrize("case", HARD)
def test_an_edit_compiles_one_kernel(ws, hipcxx, case):
    command = [*verifying.clang(hipcxx).command, "-g", "-c", "a.cu", "-o", "a.o"]
    source = SCALED + PLAIN + HARD[case]
    assert compiled_by_edit(ws, command, source, "<2>(p[1])", "<2>(p[2])") == ["k2(int*)"]


def test_malloc(ws):
    command = [toolchain.hipcxx(), "--offload-arch=gfx942", "-O2", "-xhip", "-c", "a.cu"]
    source = "#include <hip/hip_runtime.h>\n" + SCALED + PLAIN
    source += "__global__ void get(void** p) { *p = malloc(8); }\n"
    assert compiled_by_edit(ws, command, source, "<2>(p[1])", "<2>(p[2])") == ["k2(int*)"]


def test_kernels_that_only_print_share_one_copy_of_printf(ws):
    command = [toolchain.hipcxx(), "--offload-arch=gfx942", "-O2", "-xhip", "-c", "a.cu"]
    source = "#include <hip/hip_runtime.h>\n" + SCALED + PLAIN
    source += "".join(f'__global__ void stub{n}() {{ printf("no {n}"); }}\n' for n in range(4))
    ws.write("a.cu", source)
    said = ws.fatlink(*command, env=empty_store(ws) | {"FATLINK_EXPLAIN": 1}).stderr
    # Three plain kernels, the four that print, and the variables.
    assert "compiling 5 of 5 pieces" in said
    verifying.expect_alike(ws, *command)


@pytest.mark.parametrize("arch", ["gfx1030", "gfx1100"])
def test_the_padding_of_a_callees_loop_is_no_difference(ws, arch):
    """In the compiler's image one callee follows the other, and in a piece it starts anew."""
    steps = "x = x * x + p[x];" * 6
    source = f"""
        __attribute__((noinline)) __device__ int small(int x) {{ return x * 3 + 1; }}
        __attribute__((noinline)) __device__ int looping(int* p, int x) {{
          _Pragma("nounroll") while (x > 5) {{ {steps} }}
          return x;
        }}
        __global__ void one(int* p) {{ *p = small(*p); }}
        __global__ void two(int* p) {{ *p = looping(p, *p); }}
        __global__ void three(int* p) {{ *p = 3; }}
        """
    ws.write("a.cu", source)
    command = [word.replace("gfx942", arch) for word in map(str, verifying.clang().command)]
    verifying.expect_alike(ws, *command, "-c", "a.cu", "-o", "a.o")
    ws.run(*command, "-c", "a.cu", "-o", "stock.o")
    ws.write("a.cu", source.replace("x > 5", "x > 6"))
    ws.fatlink(*command, "-c", "a.cu", "-o", "other.o")
    assert "looping" in ws.fatlink("diff", "--code", "stock.o", "other.o", ok=False).stdout


@pytest.mark.parametrize("inlining", ["", "__attribute__((always_inline))"])
def test_a_helper_that_is_always_inlined_ties_no_kernel_to_another(ws, inlining):
    command = [*verifying.clang().command, "-c", "a.cu", "-o", "a.o"]
    source = SCALED.replace("__device__", f"{inlining} __device__") + PLAIN
    assert compiled_by_edit(ws, command, source, "<2>(p[1])", "<1>(p[1])") == ["k2(int*)"]


@pytest.mark.parametrize("flag", ["-g", "-gline-tables-only"])
def test_pieces_have_the_compilers_lines_variables_and_checksums(ws, hipcxx, flag):
    ws.write("scaled.h", SCALED)
    source = '#include "scaled.h"\nenum Colour { kRed };\n__device__ Colour colour;\n' + PLAIN
    source += "__global__ void s(int* p) { __shared__ int tile[8]; tile[*p] = 1; *p = tile[1]; }\n"
    command = [*verifying.clang(hipcxx).command, flag, "-fPIC", "-c", "a.cu", "-o", "a.o"]
    dwarfdump = toolchain.llvm_tool("llvm-dwarfdump")

    def debug_facts(*launcher):
        ws.run(*launcher, *command, env=env)
        ws.run("g++", "-shared", "a.o", "-o", "a.so")
        path = unbundle(ws / "a.so")["gfx942"].path
        assert "No errors" in ws.run(dwarfdump, "--verify", path).stdout
        info = ws.run(dwarfdump, "--debug-info", path).stdout
        tables = ws.run(dwarfdump, "--debug-line", path, "a.o").stdout
        rows = re.findall(r"(?m)^0x[0-9a-f]{16} +(\d+ +\d+) .*(?<!end_sequence)$", tables)
        files = set(re.findall(r'name: "(?:\./)?(.*)"\n.*\n *md5_checksum: (\w+)', tables))
        return sorted(rows), files, set(re.findall(r'DW_AT_name\t\("(.*)"\)', info))

    env = empty_store(ws)
    for text in (source, source.replace("<2>(p[1])", "<2>(p[2])")):
        ws.write("a.cu", text)
        ours = debug_facts(toolchain.FATLINK)
        assert ours == debug_facts()
        assert ("a.cu", hashlib.md5(text.encode()).hexdigest()) in ours[1]
    assert flag != "-g" or {"product", "tile", "colour", "kRed"} <= ours[2]
