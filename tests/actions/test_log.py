"""The log and the statistics say what really happened to each command."""

import json
import re

import pytest

from docs import pages
from launcher.launching import launch, logged, logging
from support import toolchain
from support.store import empty_store, statistics
from verify.verifying import clang, nvcc, script

SOURCE = """
    __global__ void one(int* p) { *p = 1; }
    __global__ void two(int* p) { *p = VALUE; }
"""


def counts(ws, env):
    return json.loads(ws.fatlink("cache", "--stats", "--json", env=env).stdout)


def test_each_outcome_is_logged_explained_and_counted(ws, compiler):
    ws.write("a.cu", SOURCE)
    ws.write("plain.cpp", "")
    env = empty_store(ws) | {"FATLINK_EXPLAIN": 1}

    def attempt(*flags, **more):
        result, what = launch(ws, *compiler.command, *flags, "-c", "a.cu", env=env | more, ok=None)
        return what, result.stderr

    assert attempt("-DVALUE=1")[0] == "compiled"
    assert attempt("-DVALUE=1") == ("reused", "")
    what, said = attempt("-DVALUE=2")
    assert what == "partly reused"
    assert re.fullmatch(
        r"fatlink: .*a\.cu for \w+: .*: new or changed code in two\(int\*\)\n", said
    )
    flag = "-ffp-contract=off" if compiler.is_amd else "-maxrregcount=32"
    assert re.search(f"flags changed: now .*{flag}", attempt("-DVALUE=2", flag)[1])
    assert attempt()[0] == "failed"
    assert attempt("-DVALUE=1", "-E")[0].startswith("passed through (other_action), since -E ")
    assert launch(ws, "g++", "-c", "plain.cpp", env=env)[1].startswith("passed through (no_gpu_")
    what = attempt("-DVALUE=3", FATLINK_READONLY=1)[0]
    assert what.startswith("partly reused, not all cached (read_only)")

    found = counts(ws, env)
    assert (found["reused"], found["failed"]) == (1, 1)
    assert found["compiled"] + found["partly_reused"] == 3
    assert found["passed_through"] == {"other_action": 1, "no_gpu_source": 1}
    assert found["cpu_seconds_saved"] > 0
    assert statistics(ws, env)["other_action"] == "1"

    ws.fatlink("cache", "--zero-stats", env=env)
    zeroed = counts(ws, env)
    assert (zeroed["reused"], zeroed["passed_through"], zeroed["kernels_reused"]) == (0, {}, 0)
    assert zeroed["entries"] == found["entries"]


def test_a_library_s_steps_are_logged_too(ws, compiler):
    ws.write("a.cu", '#include "portable.h"\n' + SOURCE)
    env = empty_store(ws)

    def build(**more):
        command = [
            *compiler.vendor.step("build"),
            "-O2",
            "-j1",
            "-DVALUE=1",
            "--device-source=a.cu",
        ]
        ws.fatlink(*command, "-o", "a.o", env=env | logging(ws) | more)
        return logged(ws)

    disabled = "passed through (disabled), since FATLINK_DISABLE is set"
    assert build(FATLINK_DISABLE=1) == [disabled, "linked the device code"]
    assert build() == ["compiled", "linked the device code"]
    assert build() == ["reused", "linked the device code"]


def test_disabled_launcher_only_runs_the_compiler(ws, compiler):
    ws.write("a.cu", SOURCE)
    wrapper = script(ws, compiler.path.name, f'echo "$@" >>calls; exec {compiler.path} "$@"')
    arguments = [*compiler.flags, "-DVALUE=1", "-c", "a.cu"]
    env = {"FATLINK_DISABLE": 1, "FATLINK_CACHE_DIR": ws / "cache"}
    assert launch(ws, wrapper, *arguments, env=env)[1].startswith("passed through (disabled)")
    assert (ws / "calls").read_text() == " ".join(arguments) + "\n"
    assert (ws / "a.o").exists() and not (ws / "cache").exists()


@pytest.mark.parametrize(
    ("make", "flags", "expected"),
    [
        (clang, ["-mllvm", "-amdgpu-dump-hsa-metadata=0"], r"passed through \(unknown_flag\)"),
        (clang, ["-ftime-trace"], r"passed through \(side_file\)"),
        (clang, ["-DINCLUDES"], r"[\w ]+, not all cached \(reads_files\)"),
        (nvcc, ["-DINCLUDES"], r"[\w ]+, not all cached \(reads_files\)"),
        (nvcc, ["-Xcompiler=-fsanitize=address"], r"[\w ]+, not all cached \(unknown_flag\)"),
    ],
)
def test_compiled_never_hides_that_a_step_had_no_cache(ws, make, flags, expected):
    ws.write("empty.s", "")
    ws.write("a.cu", SOURCE + '#ifdef INCLUDES\nasm(".include \\"empty.s\\"");\n#endif\n')
    assert re.match(expected, launch(ws, *make().command, *flags, "-DVALUE=1", "-c", "a.cu")[1])


def test_explanation_stays_short_and_keeps_target_ids_apart(ws):
    kernels = "".join(
        f"__global__ void k{i}(int* p) {{ *p = step<TILE, 30>(*p + {i}); }}\n" for i in range(12)
    )
    ws.write(
        "a.cu",
        """
        template <int Tile, int N> __device__ int step(int x) {
          if constexpr (N == 0) return x; else return step<Tile, N - 1>(x * Tile + N);
        }
        """
        + kernels,
    )
    path, _, *flags = clang().command
    command = [
        path,
        *flags,
        "--offload-arch=gfx90a:xnack+",
        "--offload-arch=gfx90a:xnack-",
        "-c",
        "a.cu",
    ]
    env = empty_store(ws) | {"FATLINK_EXPLAIN": 1}
    ws.fatlink(*command, "-DTILE=3", env=env)
    said = ws.fatlink(*command, "-DTILE=5", env=env).stderr
    assert "flags changed" not in said
    assert "for gfx90a:xnack+: compiling k0(int*): new or changed code in" in said
    assert "for gfx90a:xnack-: compiling 6 more\n" in said
    assert len(said.splitlines()) == 14
    assert max(map(len, said.splitlines())) < 400


def test_the_manual_lists_every_reason():
    table = (toolchain.ROOT / "src/action/reason.h").read_text().split("kReasonNames{")[1]
    names = re.findall(r'"(\w+)"', table.split("};")[0])
    assert len(names) > 10
    text = pages.sections(pages.text_of("rebuilds"))["Reasons"]
    assert re.findall(r"^\| `(\w+)` \|", text, re.M) == names
