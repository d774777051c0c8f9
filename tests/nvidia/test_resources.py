"""What a compile takes of the machine, beside nvcc."""

import pytest

from support import toolchain
from support.store import empty_store
from verify.verifying import script

# It has enough code for ptxas's threads, and calls, constants and shared memory.
HEAVY = """
    #include <cstdio>
    __constant__ float table[64];
    __device__ float start = 2;
    __device__ __noinline__ float mix(float x) {
      MEMORY float lanes[64];
      lanes[threadIdx.x % 64] = x;
      __syncthreads();
      return lanes[(threadIdx.x + 1) % 64] / x;
    }
    template <int N> __global__ void k(float* p) {
      float x = start;
    #pragma unroll
      for (int i = 0; i < 256; ++i) x = x * p[i] + table[(i + N) % 64];
      if (N % 2) printf("%f", x);
      p[N] = N == 2 ? mix(x) : x;
    }
    void (*kernels[])(float*) = {k<0>, k<1>, k<2>, k<3>, k<4>, k<5>};
"""
# The architecture, its flags, and whether ptxas gets threads. Only the cubins of sm_100 and later
# have sections that share their bytes.
CASES = [(100, ["-DMEMORY="], True), (90, ["-DMEMORY=__shared__"], False)] + toolchain.THOROUGH * [
    (80, ["-DMEMORY=__shared__"], True),
    (86, ["-DMEMORY=__shared__", "-lineinfo", "-Xptxas=-O3"], True),
    (90, ["-DMEMORY="], True),
]


@pytest.mark.parametrize(("arch", "flags", "has_threads"), CASES)
def test_ptxas_takes_idle_jobs_and_writes_nvccs_cubin(ws, arch, flags, has_threads):
    nvcc = toolchain.nvcc()
    if "release 13." not in ws.run(nvcc, "--version").stdout:
        pytest.skip("needs CUDA 13")
    ws.write("a.cu", HEAVY)
    command = [nvcc, f"-gencode=arch=compute_{arch},code=sm_{arch}", *flags, "a.cu"]
    env = empty_store(ws) | {"FATLINK_JOBS": 3, "FATLINK_VERBOSE": 1}
    said = ws.fatlink(*command, "-no-compress", "-c", env=env).stderr
    (ptxas,) = [line for line in said.splitlines() if "/ptxas " in line]
    assert ptxas.endswith(" --split-compile=3") == has_threads
    ws.run(*command, "-cubin")
    assert (ws / "a.cubin").read_bytes() in (ws / "a.o").read_bytes()


def test_the_launcher_holds_no_more_temporary_space_than_nvcc(ws):
    ws.write("a.cu", "__global__ void k() {}\n")
    (ws / "tmp").mkdir()
    measure = f'case " $* " in *" -c "*) du -sk {ws / "tmp"} | cut -f 1 >{ws / "held"} ;; esac'
    host = script(ws, "g++", f'{measure}\nexec /usr/bin/env g++ "$@"')
    command = [toolchain.nvcc(), "-ccbin", host, "-arch=sm_90", "-c", "a.cu"]
    held = []
    for launcher in ([], [toolchain.FATLINK]):
        ws.run(*launcher, *command, env=empty_store(ws) | {"TMPDIR": ws / "tmp"})
        held.append(int((ws / "held").read_text()))
    assert held[1] <= held[0]
