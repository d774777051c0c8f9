"""Steps are admitted, ended and repeated by memory, and their bytes do not depend on it."""

import json
import re
import time
from pathlib import Path

import pytest

from admission.machine import finish, until
from support import toolchain
from support.store import empty_store
from trust.vendors import AMD
from verify.verifying import clang

SOURCE = "".join(f"__global__ void k{n}(int* p) {{ *p = {n}; }}\n" for n in range(3))
KILL_ONCE = "if mkdir once 2>/dev/null; then kill -9 $PPID; fi"


def way_in(way, compiler):
    if way == "launcher":
        return [*compiler.command, "-c", "a.cu", "-o", "a.o"]
    step = compiler.vendor.step("compile")
    return [*step, "-O2", "-include", "portable.h", "a.cu", "-o", "a.o"]


def costliest_step(compiler):
    """What its tool has among its arguments, and its name."""
    if compiler.vendor is AMD:
        return "-fatlink-mode=piece", "pieces for gfx942"
    return "--gen_device_file_name", "cicc for compute_90"


def test_the_younger_step_is_ended_and_the_next_build_knows_better(ws, machine):
    machine.env |= machine.hog_cache | {"FATLINK_JOBS": 4, "FATLINK_MAX_MEMORY": "560M"}
    old = machine.start_hog("old")
    until(lambda: machine.runs("old"))
    young = machine.start_hog("young")
    until(lambda: machine.runs("young"))
    for name in ("old", "young"):
        ws.write(f"{name}.cu", "300")
    until(lambda: not Path(f"/proc/{machine.runs('young')[0]}").exists())
    for name in ("old", "young"):
        machine.end(name)
    assert (finish(old), finish(young)) == ("compiling old.cu\n", "compiling young.cu\n")
    assert (len(machine.runs("old")), len(machine.runs("young"))) == (1, 2)
    assert re.search(
        r"young.cu  # waited \d+\.\d s, peak 3\d\d\.\d MiB in nvcc, 1 repeated for memory$",
        (ws / "log").read_text(),
        re.M,
    )
    found = json.loads(machine.fatlink("cache", "--stats", "--json").stdout)
    assert found["steps_repeated"] == 1 and found["seconds_waited"] > 0
    assert {peak["step"] for peak in found["largest_peaks"]} == {"old.cu: nvcc", "young.cu: nvcc"}
    assert "MiB  " in machine.fatlink("cache", "--stats").stdout.splitlines()[-1]

    # Only the cache can tell the next build, which has another table of steps. Two steps that are
    # not known would fit.
    machine.env |= {"FATLINK_RUNTIME_DIR": ws / "other"}
    unknown = machine.start_hog("unknown")
    until(lambda: machine.runs("unknown"))
    young = machine.start_hog("young")
    machine.await_queued(young)
    time.sleep(0.3)
    assert len(machine.runs("young")) == 2
    machine.end("unknown")
    finish(unknown)
    finish(young)


@pytest.mark.parametrize("version", [1, 2])
def test_the_budget_is_what_the_control_group_has_left(ws, machine, version):
    """Of its 1,600 MiB a sixteenth is kept free, and 300 are in use that are not pages of files."""
    limit, used, files = (str(size << 20) for size in (1600, 1000, 700))
    if version == 1 and ":memory:" not in ws.run("cat", "/proc/self/cgroup").stdout:
        pytest.skip("needs a machine with the first version of control groups")
    before = (
        machine.contained(memory_max=limit, memory_current=used, memory_stat=f"active_file {files}")
        if version == 2
        else machine.contained(
            **{
                "memory__memory_limit_in_bytes": limit,
                "memory__memory_usage_in_bytes": used,
                "memory__memory_stat": f"total_inactive_file {files}",
            }
        )
    )
    ws.write("a.cu", "0")
    process = machine.start(*before, toolchain.FATLINK, "hog/nvcc", "-v", "-c", "a.cu")
    until(lambda: (ws / "trace.json").exists() and "budget" in (ws / "trace.json").read_text())
    machine.end("a")
    finish(process)
    first = machine.events("memory")[0]["args"]
    assert first["budget"] - first["used"] == 1200


@pytest.mark.parametrize("way", ["launcher", "library"])
def test_a_killed_step_runs_again_alone_and_then_is_named(ws, machine, compiler, way):
    ws.write("a.cu", SOURCE)
    command = way_in(way, compiler)
    match, step = costliest_step(compiler)

    def attempt(hook, **options):
        env = empty_store(ws) | machine.hook(match, hook)
        return machine.fatlink(*command, env=env, **options).stderr

    said = attempt("kill -9 $PPID", ok=False)
    assert re.match(rf"fatlink: error: a.cu: {step} was killed twice.*\n  its peak was \d", said)
    assert not (ws / "a.o").exists()
    assert (ws / "log").read_text().startswith("fatlink: failed: ")

    assert attempt(KILL_ONCE) == ""
    repeated = (ws / "a.o").read_bytes()
    attempt("true")
    assert (ws / "a.o").read_bytes() == repeated


def test_a_killed_step_of_a_link_is_named_too(ws, machine):
    """There fatlink is a child of the compiler, and holds its own messages back."""
    ws.write("a.cu", SOURCE)
    compiler = clang()
    machine.fatlink(*compiler.command, "-fgpu-rdc", "-c", "a.cu")
    link = [compiler.path, "--offload-arch=gfx942", "-fgpu-rdc", "--hip-link", "-nogpulib", "a.o"]
    hook = machine.hook(costliest_step(compiler)[0], "kill -9 $PPID")
    assert "was killed twice" in machine.fatlink(*link, "-O2", env=hook, ok=False).stderr


def test_a_tool_that_is_killed_behind_its_driver_counts_too(ws, machine):
    ws.write("a.cu", SOURCE)
    env = machine.hook("/cc1plus", f"grep -q 'a[.]cu' /proc/$PPID/cmdline || exit 0; {KILL_ONCE}")
    assert machine.fatlink(toolchain.nvcc(), "-c", "a.cu", env=env).stderr == ""
    assert "a.cu: preprocessor (killed)" in {event["name"] for event in machine.events("step")}


def test_a_compile_whose_steps_are_ended_gives_the_same_bytes(ws, machine, compiler):
    """An older step outgrows the budget. On AMD that also ends the front end, which is at rest."""
    ws.write("a.cu", SOURCE)
    (ws / "tmp").mkdir()
    command = [toolchain.FATLINK, *way_in("launcher", compiler)]
    machine.env |= {"FATLINK_JOBS": 4, "TMPDIR": ws / "tmp"}
    machine.run(*command, env=empty_store(ws))
    plain = (ws / "a.o").read_bytes()

    machine.env |= {"FATLINK_MAX_MEMORY": "600M"}
    hog = machine.start_hog("old")
    until(lambda: machine.runs("old"))
    stall = "[ -e once ] || { touch once; echo 600 >old.cu; sleep 600; }"
    env = empty_store(ws) | machine.hook(costliest_step(compiler)[0], stall)
    process = machine.start(*command, env=env)
    names = [costliest_step(compiler)[1], *["device compile for gfx942"] * (compiler.vendor is AMD)]
    until(lambda: all(f"{n} (ended for memory)" in (ws / "trace.json").read_text() for n in names))
    machine.end("old")
    finish(hog)
    assert finish(process) == ""
    assert (ws / "a.o").read_bytes() == plain
    assert list((ws / "tmp").iterdir()) == []


def test_the_timeline_holds_every_step_and_command_of_a_build(ws, machine, compiler):
    odd = 'b "\udcff".cu'
    for name in ("a.cu", odd):
        ws.write(name, SOURCE.replace("void k", f"void {name[0]}"))
    step = compiler.vendor.step("build")
    machine.fatlink(*step, "-include", "portable.h", "-j2", "a.cu", odd, "-o", "lib.o")
    steps = machine.events("step")
    assert {"a.cu", 'b "\ufffd".cu'} < {Path(e["args"]["source"]).name for e in steps}
    lanes = {}
    for event in sorted(steps + machine.events("wait"), key=lambda event: event["ts"]):
        assert event["ph"] == "X" and event["ts"] >= lanes.get(event["tid"], 0)
        lanes[event["tid"]] = event["ts"] + event["dur"]
    commands = [event["ph"] for event in machine.events("command")]
    assert commands == ["b", "e"] * len((ws / "log").read_bytes().splitlines())
