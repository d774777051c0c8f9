"""Every limit on jobs is obeyed, and none can hold a build up."""

import os
import shlex
import signal

import pytest

from admission.machine import COUNT, MEET, finish, until
from support import toolchain
from support.store import empty_store
from trust.vendors import AMD, kernel, write_project
from verify.verifying import clang, nvcc, script

FATLINK = toolchain.FATLINK
AMD_TOOLS = "-fatlink-mode="
NVIDIA_PREPROCESSORS = "-D__CUDA_ARCH_LIST__=900"


def amd(ws, path=None):
    ws.write("k.cu", "__global__ void k() {}\n__global__ void other() {}\n")
    return [FATLINK, *clang(path).command, "--offload-arch=gfx90a", "-c", "k.cu"]


def nvidia(ws):
    ws.write("k.cu", "__global__ void k() {}\n")
    return [FATLINK, *nvcc().command, "-c", "k.cu"]


def library(ws):
    ws.write("a.cu", kernel("a"))
    return [
        FATLINK,
        *AMD.step("build"),
        f"--compiler={toolchain.hipcxx()}",
        "-O1",
        "a.cu",
        "-o",
        "a.o",
    ]


def write_makefile(ws, command):
    ws.write("Makefile", f"all:\n\t{shlex.join(map(str, command))}\n")


def test_nvccs_threads_are_a_maximum_wherever_they_are_set(ws, machine):
    machine.env |= {"FATLINK_JOBS": 4}
    machine.run(*nvidia(ws), "--threads=2", env=machine.hook(NVIDIA_PREPROCESSORS, MEET))
    env = machine.hook(NVIDIA_PREPROCESSORS, COUNT)
    machine.run(*nvidia(ws), "-t", "1", env=env)
    machine.run(*nvidia(ws), env=env | {"NVCC_APPEND_FLAGS": "--threads=1"})
    assert machine.most_at_once() == 1


def test_clangs_offload_jobs_are_a_maximum(ws, machine):
    newest = toolchain.hip_versions()[-1]
    if not newest or int(newest) < 22:
        pytest.skip("needs clang 22")
    command = amd(ws, toolchain.hipcxx(newest))
    machine.env |= {"FATLINK_JOBS": 4}
    machine.run(*command, "--offload-jobs=1", env=machine.hook(AMD_TOOLS, COUNT))
    assert machine.most_at_once() == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_makes_j_holds_for_a_recipe_without_a_plus(ws, machine, jobs):
    write_makefile(ws, amd(ws))
    hook = machine.hook(AMD_TOOLS, COUNT if jobs == 1 else f"{MEET}; {COUNT}")
    assert machine.run("make", f"-j{jobs}", env=hook | {"FATLINK_JOBS": 4}).stderr == ""
    assert machine.most_at_once() <= jobs


@pytest.mark.parametrize("limit", ["affinity", "quota"])
def test_the_processors_bound_all_commands_together(ws, machine, limit):
    both = f"{shlex.join(map(str, amd(ws)))} & {shlex.join(map(str, library(ws)))}; wait"
    before = (
        machine.contained(cpu_max="50000 100000")
        if limit == "quota"
        else ["taskset", "-c", min(os.sched_getaffinity(0))]
    )
    machine.run(*before, "sh", "-c", both, env=machine.hook(AMD_TOOLS, COUNT))
    assert (ws / "a.o").exists() and (ws / "k.o").exists()
    assert machine.most_at_once() == 1


def test_fatlink_jobs_bounds_every_way_in_together(ws, machine):
    """A compiler that waits for its pieces must lend them the one job."""
    library(ws)
    write_project(ws, "ARCHS gfx942 SOURCES a.cu")
    ws.run("cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={FATLINK.parents[1]}")
    env = empty_store(ws) | machine.hook(AMD_TOOLS, COUNT) | {"FATLINK_JOBS": 1}
    commands = [amd(ws), [*library(ws), "-j4"], ["ninja", "-C", "build"]]
    for process in [machine.start(*command, env=env) for command in commands]:
        finish(process)
    assert machine.most_at_once() == 1
    assert "pieces for gfx942" in {event["args"]["step"] for event in machine.events("step")}
    assert machine.events("wait")


@pytest.mark.parametrize("fate", ["killed", "suspended", "its tool is suspended"])
def test_the_holder_of_the_only_job_blocks_nobody_once_it_is(machine, fate):
    machine.env |= {"FATLINK_JOBS": 1}
    holder = machine.start_hog("holder")
    until(lambda: machine.runs("holder"))
    victim = machine.runs("holder")[0] if "tool" in fate else holder.pid
    os.kill(victim, signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
    finish(machine.start_hog("next", ends=True))
    if fate != "killed":
        os.kill(victim, signal.SIGCONT)
        machine.end("holder")
        assert finish(holder) == "compiling holder.cu\n"


def test_a_waiting_command_can_be_interrupted(machine):
    machine.env |= {"FATLINK_JOBS": 1}
    machine.start_hog("holder")
    until(lambda: machine.runs("holder"))
    waiter = machine.start_hog("waiter")
    machine.await_queued(waiter)
    waiter.terminate()
    assert waiter.wait(timeout=120) == -signal.SIGTERM
    assert machine.runs("waiter") == []


def test_a_build_inside_a_step_needs_no_job_of_its_own(ws, machine):
    inner = shlex.join(map(str, library(ws)))
    outer = script(ws, "nvcc", f"unset FATLINK_INSIDE; {inner}")
    machine.fatlink(outer, "-v", "-c", "a.cu", env={"FATLINK_JOBS": 1})
    assert (ws / "a.o").exists()


BAD_VALUES = [
    *(("FATLINK_JOBS", value) for value in ("0", "-1", "many", "2.5", "99999999999")),
    *(("FATLINK_MAX_MEMORY", value) for value in ("0", "16", "lots", "8X", "-1G")),
    *(("FATLINK_TRACE", value) for value in ("a.cu", "missing/trace.json", ".")),
]


def test_a_bad_value_is_an_error_that_names_its_variable(ws, machine):
    library(ws)
    source = (ws / "a.cu").read_text()
    for name, value in BAD_VALUES:
        for command in (amd(ws), library(ws), [FATLINK, "true"]):
            said = machine.run(*command, env={name: value}, ok=False).stderr
            assert name in said and value in said
    assert not list(ws.path.glob("*.o"))
    assert (ws / "a.cu").read_text() == source
    machine.fatlink("true", env={"FATLINK_JOBS": " 3\r", "FATLINK_MAX_MEMORY": "1.5 GiB"})


def test_an_unusable_runtime_directory_costs_a_warning(ws, machine):
    said = machine.run(*amd(ws), env={"FATLINK_RUNTIME_DIR": "/dev/null/runtime"}).stderr
    assert said.count("set FATLINK_RUNTIME_DIR") == 1
    assert (ws / "k.o").exists()
