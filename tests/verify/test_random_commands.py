"""Random command lines on a small program, judged by `fatlink verify`.

The cache is first filled by the command without its random flags, so a key that forgets a flag
shows. Each verdict is a property of the test's report.
"""

import random

import pytest

from support import toolchain
from support.seeds import seeds
from verify import flag_lists, verifying

SHARED = """
    struct Pair { char tag; long value; };
    enum Mode { Plain, Fused };
    template <class T> __attribute__((host)) __device__ T mix(T a, T b) { return a * b + a / b; }
    __device__ int hook(int);
    void set_up();
"""
MAIN = """
    #include "shared.h"
    static __device__ int state = VALUE;
    void* address_of_state() { return &state; }
    __device__ const char* label = "main" __FILE__;
    __device__ __attribute__((noinline)) int step(int x) { return x * state + sizeof(Mode); }
    #ifdef __HIP__
    __attribute__((weak)) __device__ int hook(int x) { return x + 1; }
    #elif !defined(__CUDACC_RDC__)
    __device__ int hook(int x) { return x + 1; }
    #endif
    static __global__ void counts(int* o, int n) {
      __shared__ int staged[64];
      for (int i = 0; i < n; ++i) staged[o[i] & 63] += step(i);
      *o = hook(staged[n]) + state++ + label[n];
    }
    template <class T> __global__ void mixes(T* o, Pair pair) { *o = mix(o[1], o[2]) + pair.tag; }
    __global__ void steps(int* o) { *o = step(o[1]); }
    void* volatile kept[] = {(void*)counts, (void*)mixes<float>, (void*)mixes<double>};
    int main(int count, char**) {
      int unused;
      set_up();
      return mix(1.5f, float(count)) + VALUE + __LINE__;
    }
"""
MEMBER = """
    #include "shared.h"
    __device__ int scale = 3;
    __device__ int hook(int x) { return x * scale; }
    __global__ void member(int* o) { *o = hook(*o); }
    void set_up() {}
"""
WRAPPERS = [
    'exec "$REAL" $MORE "$@"',
    '"$REAL" "$@" $MORE',
    'export CPATH=$PWD/site\nexec "$REAL" "$@" $MORE',
]


class Case:
    def __init__(self, ws, rng, compiler, draw):
        self.ws, self.rng, self.compiler = ws, rng, compiler
        self.extra = [word for _ in range(rng.randint(1, 3)) for word in draw()]
        self.env = {"HOME": ws.path}
        for name, text in {"shared.h": SHARED, "main.cu": MAIN, "member.cu": MEMBER}.items():
            ws.write(name, text)
        # A flag may take its number for the name of a file.
        for name in flag_lists.NUMBERS:
            ws.write(name, "\n")
        if rng.random() < 0.2:
            body = rng.choice(WRAPPERS).replace("$REAL", str(compiler.path))
            self.compiler = compiler.behind(verifying.script(ws, f"bin/{compiler.path.name}", body))

    def judge(self, command):
        """A wrapper gets the flags through its environment."""
        self.ws.fatlink(*command, env=self.env)
        is_wrapped = self.compiler.path.is_relative_to(self.ws.path)
        # verify could not redirect an output that only the wrapper knows of.
        env = {**self.env, "MORE": " ".join(self.extra) if is_wrapped else ""}
        words = [command[0], *([] if is_wrapped else self.extra), *command[1:]]
        result = self.ws.fatlink("verify", *words, env=env, ok=None)
        if "cannot compare the results" in result.stderr:
            return "unreadable from the compiler too"
        assert result.returncode == 0, f"{self.extra}\n{words}\n{result.stdout}{result.stderr}"
        return result.stdout.partition(":")[0]

    def compile(self, usual):
        flags = [word for choices in usual for word in self.rng.choice(choices).split()]
        return self.judge([*self.compiler.command, *flags, "-DVALUE=7", "-c", "main.cu"])

    def link(self, flags, finds_libraries=True):
        maker = self.rng.choice(["env", toolchain.FATLINK])
        sources = ["-DVALUE=7", "-c", "main.cu", "member.cu"]
        self.ws.run(maker, *self.compiler.command, self.compiler.rdc, *sources)
        self.ws.run("ar", self.rng.choice(["rc", "rcs"]), "libmember.a", "member.o")
        member = self.rng.choice(
            [["member.o"], ["libmember.a"], *[["-L.", "-lmember"]] * finds_libraries]
        )
        return self.judge(
            [
                self.compiler.path,
                self.compiler.flags[0],
                self.compiler.rdc,
                "main.o",
                *member,
                *flags,
                "-o",
                "app",
            ]
        )


@pytest.mark.parametrize("seed", seeds(16, 1500))
def test_clang(ws, seed, record_property):
    rng = random.Random(seed)
    version = rng.choice(toolchain.hip_versions())
    compiler = verifying.clang(toolchain.hipcxx(version))

    def draw():
        flag = flag_lists.clang_flag(compiler.path, rng)
        return [*rng.choice([[]] * 8 + [["-Xarch_device"], ["-Xarch_host"]]), *flag]

    case = Case(ws, rng, compiler, draw)
    usual = [["", "-O0", "-O3"], ["", "", "-g"], ["", "-Wall", "-MD"], ["", "", "-fgpu-rdc"]]
    if rng.random() < 0.15:
        # clang 19 fails on an archive that -l names, whereas fatlink links it.
        verdict = case.link(["--hip-link", "-lamdhip64", "-no-pie"], finds_libraries=version != 19)
    else:
        verdict = case.compile(usual)
    record_property("verdict", verdict)


@pytest.mark.parametrize("seed", seeds(4, 1500))
def test_nvcc(ws, seed, record_property):
    rng = random.Random(seed)
    compiler, ptxas = verifying.nvcc(), toolchain.cuda_root() / "bin/ptxas"
    case = Case(ws, rng, compiler, lambda: flag_lists.nvcc_flag(compiler.path, ptxas, rng))
    usual = [["", "", "-g", "-lineinfo"], ["", "-MD"], ["", "", "-rdc=true"]]
    record_property("verdict", case.link([]) if rng.random() < 0.05 else case.compile(usual))
