"""With the real HIP headers, a precompiled header changes neither half of a source."""

import pytest

from shortcuts.comparison import without_preprocessor
from support.store import NO_DIRECT_HIT

# Each source declares a better overload than the header's, after it.
LATE_OVERLOAD = """
    struct Tag {};
    __device__ inline int pick(Tag, long) { return 1; }
    template <class T> __device__ int late(T tag) { return pick(tag, 0); }
    __device__ inline int value() { return late(Tag()); }
    template <class T> __global__ void step() {}
    inline void prepare() { step<int><<<1, 1>>>(); }
    """
SET_BY_THE_HEADER = """
    struct Tag {};
    static __constant__ int setting;
    __device__ inline int value() { return setting; }
    static inline void prepare() { (void)hipMemcpyToSymbol(setting, "abc", 4); }
    """
# A precompiled header emits this variable before those of HIP's assert, and a plain compile after.
DEFINES_A_VARIABLE = """
    struct Tag {};
    __device__ const int limits[] = {1, 2};
    __device__ int limit = 3;
    __device__ inline int value() { assert(limit > 0); return limits[limit]; }
    inline void prepare() {}
    """
SOURCE = """
    #include "unguarded.h"
    __device__ inline int pick(Tag, int) { return 2; }
    __global__ void kernel(int* out) { *out = value(); }
    void run() { prepare(); }
    """


@pytest.mark.parametrize("step", ["compile", "host"])
@pytest.mark.parametrize(
    ("header", "is_precompiled"),
    [(LATE_OVERLOAD, True), (SET_BY_THE_HEADER, False), (DEFINES_A_VARIABLE, True)],
    ids=["late overload", "variable set by the header", "variable beside assert"],
)
def test_same_object_with_and_without(ws, step, header, is_precompiled):
    ws.write("unguarded.h", "#include <hip/hip_runtime.h>\n" + header)
    a, b = (ws.write(f"{name}.cu", SOURCE) for name in "ab")
    command = [step, "--arch=gfx942", "-O0", "-v", "--work-dir=work", NO_DIRECT_HIT]
    ws.fatlink(*command, a, "-o", "without.o")
    ws.fatlink(*command, b, "-o", "b.o")
    last_command = without_preprocessor(ws.fatlink(*command, a, "-o", "with.o").stderr)[-1]
    assert "-include-pch" in last_command
    assert ("-preamble-bytes=0," not in last_command) == is_precompiled
    assert (ws / "with.o").read_bytes() == (ws / "without.o").read_bytes()


@pytest.mark.parametrize(("step", "call"), [("compile", "rand()"), ("host", "__saturatef(x)")])
def test_use_of_the_other_halfs_library_is_still_an_error(ws, step, call):
    ws.write("h.h", f"inline __host__ __device__ float both(float x) {{ return {call}; }}\n")
    ws.write("a.cu", '#include "h.h"\n')
    ws.write("b.cu", '#include "h.h"\n__host__ __device__ float use(float x) { return both(x); }')
    command = [step, "--arch=gfx942", "-O2", "--work-dir=work"]
    ws.fatlink(*command, "a.cu", "-o", "a.o")
    assert "in __host__ __device__ function" in ws.fatlink_fails(*command, "b.cu", "-o", "b.o")
