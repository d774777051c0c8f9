"""A failure names its cause and leaves nothing behind."""

import os
import signal
import subprocess

import pytest

from driver.tiny import BARE, BUILD, files_in, kernel, write_kernels, write_script
from support import toolchain

FAILURES = {
    "unknown command": (["biuld"], "unknown command 'biuld'"),
    "unknown option": (["bundle", "--fast"], "unknown option --fast"),
    "no architecture": (["build", "a.cu"], "--arch is required"),
    "no source": (BUILD, "no source given"),
    "missing source": ([*BUILD, "nowhere.cu"], "nowhere.cu"),
    "missing compiler": ([*BUILD, "--compiler=no-such-clang", "a.cu"], "no-such-clang"),
    "missing launcher": ([*BUILD, "--launcher=no-such-cache", "a.cu"], "no-such-cache"),
    "misspelt architecture": (["build", "--arch=mi300", "a.cu"], "unknown architecture 'mi300'"),
    "refused architecture": (["build", "--arch=gfx9999", *BARE, "a.cu"], "gfx9999"),
    "two vendors": (["build", "--arch=gfx942;sm_90", "a.cu"], "one vendor per library"),
    "overlap": (["build", "--arch=gfx90a;gfx90a:xnack+", "a.cu"], "gfx90a:xnack+"),
    "no jobs": ([*BUILD, "-j0", "a.cu"], "-j takes a number"),
    "source twice": ([*BUILD, "a.cu", "--manifest=list.txt"], "a.cu is given twice"),
    "pattern without spec": ([*BUILD, "--only=x", "a.cu"], "--only needs --spec"),
    "faulty spec": ([*BUILD, "--spec=a.cu"], "cannot generate"),
    "response file loop": ([*BUILD, "@loop"], "include each other"),
    "compile error": ([*BUILD, "--device-source=broken.cu"], "broken.cu:1:"),
    "undefined symbol": ([*BUILD, "--device-source=caller.cu"], "missing(int)"),
}


@pytest.mark.parametrize(("arguments", "message"), FAILURES.values(), ids=FAILURES)
def test_failure(ws, arguments, message):
    write_kernels(ws, "a")
    ws.write("loop", "@loop")
    ws.write("broken.cu", kernel("b", "nonsense;"))
    ws.write("caller.cu", "__attribute__((device)) void missing(int);" + kernel("c", "missing(1);"))
    (ws / "tmp").mkdir()
    before = files_in(ws)
    assert message in ws.fatlink_fails(*arguments, "-o", "lib.o", env={"TMPDIR": ws / "tmp"})
    assert files_in(ws) == before
    assert not list((ws / "tmp").iterdir())


def test_failure_keeps_the_previous_output(ws):
    ws.write("broken.cu", "nonsense")
    ws.write("lib.o", "previous")
    ws.fatlink_fails(*BUILD, "--device-source=broken.cu", "-o", "lib.o")
    assert (ws / "lib.o").read_text() == "previous"


@pytest.mark.parametrize("output", ["a.cu", "list.txt"])
def test_output_may_not_replace_an_input(ws, output):
    write_kernels(ws, "a")
    assert "both input and output" in ws.fatlink_fails(*BUILD, "--manifest=list.txt", "-o", output)


def test_no_step_starts_after_a_failure(ws):
    write_kernels(ws, "a", "b")
    for name in "ab":
        ws.write(f"{name}.cu", f"#error in {name}\n")
    errors = ws.fatlink_fails(*BUILD, "-j1", "--manifest=list.txt", "-o", "lib.o")
    assert "error: in a" in errors
    assert "error: in b" not in errors


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_stops_the_compiler_and_cleans_up(ws, signal_number):
    write_kernels(ws, "a")
    os.mkfifo(ws / "started")
    launcher = write_script(ws, "stall", "#!/bin/sh\necho $$ >started\nexec sleep 600\n")
    (ws / "tmp").mkdir()
    before = files_in(ws)
    build = subprocess.Popen(
        [toolchain.FATLINK, *BUILD, f"--launcher={launcher}", "--manifest=list.txt", "-o", "lib.o"],
        cwd=ws.path,
        env={**os.environ, "TMPDIR": str(ws / "tmp")},
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    )
    compiler = ws.run("cat", "started", timeout=300).stdout.strip()
    build.send_signal(signal_number)
    assert build.wait(timeout=300) == -signal_number
    assert not (ws / f"/proc/{compiler}").exists()
    assert files_in(ws) == before
    assert not list((ws / "tmp").iterdir())
