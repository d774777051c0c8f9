"""A kernel is as good as the one that the stock compiler makes."""

import pytest

from amdgpu import linking
from amdgpu.linking import bare
from amdgpu.oracle import rules
from amdgpu.oracle.disassembly import function_names
from support import toolchain

LARGE_BODY = """{
    _Pragma("unroll") for (int i = 0; i < 600; ++i) x = x * (x + i) + *y;
    return x;
}"""
CALLED_ONCE = {
    "template": f"template <class T> __device__ T mix(T x, T* y) {LARGE_BODY}",
    "inline": f"inline __device__ float mix(float x, float* y) {LARGE_BODY}",
    "through_pointer": f"""
        inline __device__ float large(float x, float* y) {LARGE_BODY}
        inline __device__ float apply(float (*f)(float, float*), float x, float* y) {{
          return f(x, y);
        }}
        #define mix(x, y) apply(large, x, y)
    """,
}


@pytest.mark.parametrize("kind", CALLED_ONCE)
def test_large_function_that_is_called_once_is_inlined(ws, hipcxx, kind):
    sources = {
        "step.cu": f"""
            {CALLED_ONCE[kind]}
            __device__ void step(float* p) {{ float y = p[2]; p[0] = mix(p[1], &y); }}
        """,
        "run.cu": "__device__ void step(float*); __global__ void run(float* p) { step(p); }",
    }
    code, _ = linking.link(ws, hipcxx, "gfx942", {k: bare(v) for k, v in sources.items()})
    assert function_names(code) == ["_Z3runPf", "_Z4stepPf"]
    assert code.kernel("run").stack == 0


def test_inline_function_has_one_address_in_all_files(ws, hipcxx):
    shared = "inline NOINLINE __device__ unsigned hook(unsigned x) { KEEP(x); return x; }"
    sources = {
        f"{name}.cu": bare(
            f"""{shared}
            __global__ void {name}(unsigned (**out)(unsigned), unsigned* x) {{
              *out = hook;
              *x = hook(*x);
            }}"""
        )
        for name in "ab"
    }
    code, _ = linking.link(ws, hipcxx, "gfx942", sources)
    rules.check(code)
    assert function_names(code).count("_Z4hookj") == 1


def test_a_function_of_forced_inlines_needs_no_scratch(ws):
    """The kernel library grew by 3% when those were private to the passes before the inliner."""
    kernels = toolchain.ROOT / "kernels"
    ws.fatlink("generate", kernels / "spec.py", "--only=reduce_sum_f32_shuffle_2", "-o", "out")
    (source,) = (ws / "out").rglob("*reduce_sum_f32_shuffle_2.cu")
    flags = [
        "-O3",
        "-DNDEBUG",
        "--max-threads=256",
        f"-I{kernels}",
        f"-I{kernels}/include",
        "-Iout",
    ]
    compiler = f"--compiler={toolchain.hipcxx()}"
    ws.fatlink("compile", "--arch=gfx942", compiler, *flags, "--emit=asm", source, "-o", "k.s")
    assembly = (ws / "k.s").read_text()
    assert "s_setpc_b64" in assembly
    assert "scratch_store" not in assembly
