"""What a kernel and its callees from other files must agree on, and what lld must not change."""

import pytest

from amdgpu import linking
from amdgpu.linking import Steps, assert_names, bare
from amdgpu.oracle import rules
from support import toolchain

KERNEL = """
    __device__ unsigned callee(unsigned);
    __global__ void run(unsigned* out) { *out = callee(*out); }
"""
PLAIN = "__device__ unsigned callee(unsigned x) { return x + 1; }"
FENCED = """
    __device__ unsigned callee(unsigned x) {
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
      return x;
    }
"""
LARGE = """
    __device__ unsigned callee(unsigned x) {
      unsigned live[120];
      _Pragma("unroll") for (unsigned& v : live) { v = x; KEEP(v); }
      _Pragma("unroll") for (unsigned& v : live) { KEEP(v); x ^= v; }
      return x;
    }
"""


def warnings_of(steps, *objects):
    return steps.ws.fatlink("link", *steps.target, *objects, "-o", "linked.elf").stderr


@pytest.mark.parametrize(
    ("arch", "kernel_flags", "callee_flags", "words"),
    [
        ("gfx90a", ["-mtgsplit"], [], "without -mtgsplit"),
        ("gfx942", [], ["-mtgsplit"], "with -mtgsplit"),
        ("gfx1100", [], ["-mcumode"], "with -mcumode"),
    ],
)
def test_fence_of_another_execution_mode_is_refused(ws, arch, kernel_flags, callee_flags, words):
    steps = Steps(ws, toolchain.hipcxx(), arch)
    kernel = steps.compile("kernel", KERNEL, *kernel_flags)
    error = steps.link_fails(kernel, steps.compile("other", FENCED, *callee_flags))
    assert_names(error, "run(", "callee(", "other.o", words)
    assert not warnings_of(steps, kernel, steps.compile("same", FENCED, *kernel_flags))
    assert not warnings_of(steps, kernel, steps.compile("plain", PLAIN, *callee_flags))


def test_fence_for_wgp_mode_is_right_in_cu_mode_too(ws, hipcxx):
    steps = Steps(ws, hipcxx, "gfx1100")
    assert not warnings_of(
        steps, steps.compile("a", KERNEL, "-mcumode"), steps.compile("b", FENCED)
    )


def test_arithmetic_for_other_denormals_gets_a_warning(ws, hipcxx):
    steps, flush = Steps(ws, hipcxx, "gfx942"), "-fgpu-flush-denormals-to-zero"
    kernel = steps.compile("kernel", KERNEL, flush)
    real = "__device__ unsigned callee(unsigned x) { return x * 1e-3f; }"
    assert_names(
        warnings_of(steps, kernel, steps.compile("a", real)), "callee(", f"without {flush}"
    )
    assert not warnings_of(steps, kernel, steps.compile("b", real, flush))
    assert not warnings_of(steps, kernel, steps.compile("c", PLAIN))


def test_callee_that_defeats_the_minimum_waves_is_named(ws, hipcxx):
    steps = Steps(ws, hipcxx, "gfx942")
    bounds = "__launch_bounds__(256) __attribute__((amdgpu_waves_per_eu(8))) void"
    kernel = steps.compile("kernel", KERNEL.replace("void", bounds))
    large = steps.compile(
        "large", "__device__ unsigned callee(unsigned x) { USE_VGPR(99, x); return x; }"
    )
    said = warnings_of(steps, kernel, large)
    assert_names(said, "run(", "8 waves", "100 vector", "allow 4", "callee(", "large.o", "--lto")
    assert not warnings_of(steps, kernel, steps.compile("small", PLAIN))
    assert not warnings_of(steps, steps.compile("free", KERNEL), large)
    assert not warnings_of(steps, "-w", kernel, large)


@pytest.mark.parametrize("bounds", ["", "__launch_bounds__(512)", "__launch_bounds__(256)"])
def test_matrix_kernel_calls_a_function_that_fills_its_budget(ws, hipcxx, bounds):
    kernel = f"""
        __device__ unsigned callee(unsigned);
        __global__ {bounds} void run(unsigned* out) {{
          unsigned x = *out;
          USE_MATRIX(x);
          *out = callee(x);
        }}
    """
    code, said = linking.link(ws, hipcxx, "gfx942", {"a.cu": bare(kernel), "b.cu": bare(LARGE)})
    rules.check(code)
    assert not said


def test_unbounded_stack_above_the_runtimes_cut_gets_a_warning(steps):
    walk = """
        __device__ unsigned callee(unsigned n) {
          volatile unsigned frame[WORDS];
          return n ? callee(n - 1) * frame[n] : 0;
        }
    """
    kernel = steps.compile("kernel", KERNEL)
    said = warnings_of(steps, kernel, steps.compile("large", walk, "-DWORDS=6000"))
    assert_names(said, "run(", "at least 240", "cuts", "16 KiB", "callee(")
    assert "cuts" not in warnings_of(steps, kernel, steps.compile("small", walk, "-DWORDS=60"))


def test_dynamic_lds_is_aligned_for_any_type(steps):
    callee = """
        extern __shared__ char rest[];
        __device__ unsigned callee(unsigned x) {
          __shared__ volatile char flag[3];
          MARK_LDS(1, rest, 0);
          return flag[x] + reinterpret_cast<unsigned long*>(rest)[x];
        }
    """
    code = steps.link(steps.compile("a", KERNEL), steps.compile("b", callee))
    (use,) = rules.check(code, open_kernels=code.kernels)["_Z3runPj"].lds
    assert use.address == code.kernel("run").lds == 16


@pytest.mark.parametrize(
    "argument", ["--wrap=_Z6calleej", "--defsym=_Z6calleej=__wrap__Z6calleej", "--wrap=table"]
)
@pytest.mark.parametrize("strip", [[], ["-Xoffload-linker", "-s"]], ids=["symbols", "stripped"])
def test_lld_may_not_rebind_a_symbol(steps, argument, strip):
    others = """
        __device__ unsigned callee(unsigned);
        extern "C" __device__ unsigned __wrap__Z6calleej(unsigned x) { USE_VGPR(90, x); return x; }
        __device__ unsigned (*__wrap_table)(unsigned) = __wrap__Z6calleej;
        extern __device__ unsigned (*table)(unsigned);
        __global__ void other(unsigned* out) { *out = table(*out); }
    """
    table = PLAIN + "__device__ unsigned (*table)(unsigned) = callee;"
    objects = [steps.compile(n, t) for n, t in [("a", KERNEL), ("b", table), ("c", others)]]
    steps.link(*objects, *strip, "-Xoffload-linker", "--icf=all")
    error = steps.link_fails(*objects, *strip, "-Xoffload-linker", argument)
    assert_names(error, "callee(", "-Xoffload-linker")


def test_lld_may_not_hide_a_kernel_or_define_a_weak_callee(ws, steps):
    weak = KERNEL.replace("__device__", "__device__ __attribute__((weak))")
    kernel, other = steps.compile("a", weak), steps.compile("b", PLAIN.replace("callee", "spare"))
    steps.link(kernel, other)
    defined = ["-Xoffload-linker", "--defsym=_Z6calleej=_Z5sparej"]
    assert_names(steps.link_fails(kernel, other, *defined), "definition of callee(")
    script = ws.write("hide.map", "{ local: *; };")
    error = steps.link_fails(kernel, "-Xoffload-linker", f"--version-script={script}")
    assert_names(error, "did not export", "run(")


@pytest.mark.parametrize("form", ["objects", "bitcode"])
def test_address_sanitizer_links(ws, form):
    steps = Steps(ws, toolchain.hipcxx(22), "gfx942:xnack+")
    callee = (
        "__device__ unsigned data[9]; __device__ unsigned callee(unsigned x) { return data[x]; }"
    )
    flags = ["-O1", "-fsanitize=address", "-nogpuinc", f"-I{linking.HERE}"]
    for name, text in ("a", KERNEL), ("b", callee):
        files = [ws.write(f"{name}.cu", bare(text)), "-o", f"{name}.o"]
        if form == "objects":
            ws.fatlink("compile", *steps.target, *flags, *files)
        else:
            ws.run(
                steps.hipcxx, *linking.device_only(steps.arch), "-fgpu-rdc", "-c", *flags, *files
            )
    code = steps.link("a.o", "b.o")
    needs = rules.check(code)
    assert any("__asan_report" in name for name in needs["_Z3runPj"].functions)
    assert "hidden_hostcall_buffer" in code.kernel("run").hidden_args
    assert "asan.module_ctor" in needs["amdgcn.device.init"].functions
