"""A command means what it meant, and what fatlink cannot improve goes to the compiler."""

import pytest

from driver.tiny import write_script
from launcher.launching import BARE_HIP, CACHED, launch, linked_kernels, logged, logging
from support import toolchain

KERNEL = "__global__ void k(int* out) { *out = 1; }\n"


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--version"], "--version"),
        ([*BARE_HIP, "-E", "k.hip"], "-E"),
        ([*BARE_HIP, "-fsyntax-only", "k.hip"], "-fsyntax-only"),
        (["-x", "c", "-c", "c.c"], "(no_gpu_source)"),
        (["-c", "missing.hip"], "missing.hip"),
        ([*BARE_HIP, "-c", "k.hip", "-o"], "-o needs a value"),
        (["-fopenmp", "-fopenmp-targets=amdgcn-amd-amdhsa", "-c", "c.c"], "-fopenmp-targets"),
        ([*BARE_HIP, "--offload-arch=amdgcnspirv", "-c", "k.hip"], "amdgcnspirv"),
        (["-x", "c", "-shared", "c.c"], "no relocatable device code"),
    ],
)
def test_passes_through_and_logs_why(ws, arguments, reason):
    ws.write("k.hip", KERNEL)
    ws.write("c.c", "int f(void) { return 1; }\n")
    compiler = toolchain.hipcxx()
    result, what = launch(ws, compiler, *arguments, ok=None)
    assert what.startswith("passed through") and reason in what
    stock = ws.run(compiler, *arguments, ok=None)
    assert outcome(result)[:2] == outcome(stock)[:2]


def test_any_program_gets_its_arguments_and_keeps_its_status(ws):
    script = write_script(ws, "fortran", '#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n')
    result = ws.fatlink(script, "a b", "", "@missing", "--compile", ok=False)
    assert outcome(result) == (7, "[a b][][@missing][--compile]", "")


def test_unknown_word_is_an_error(ws):
    assert "no compiler of that name" in ws.fatlink_fails("biuld", "a.cu")


@pytest.fixture(params=["clang", "nvcc"])
def compile_command(request):
    if request.param == "clang":
        return [toolchain.hipcxx(), *BARE_HIP, "-Wall"]
    return [toolchain.nvcc(), "-arch=sm_90"]


@pytest.mark.parametrize("body", ["int unused;", "nonsense;"], ids=["warning", "error"])
def test_status_and_diagnostics_are_the_compilers(ws, compile_command, body):
    ws.write("k.cu", f"__global__ void k() {{ {body} }}\n")
    command = [*compile_command, "-c", "k.cu", "-o", "k.o"]
    stock = outcome(ws.run(*command, ok=None))
    assert "k.cu" in stock[2]
    for _ in range(2):  # The second time, from the store.
        result, what = launch(ws, *command, ok=None)
        assert outcome(result) == stock
        assert what in (CACHED if stock[0] == 0 else ["failed"])


def test_outputs_and_depfiles_get_their_stock_names_and_contents(ws, compile_command):
    ws.write("src/my header.h", "#pragma once\n")
    for name in "ab":
        ws.write(f"src/{name}.cu", f'#include "my header.h"\n__global__ void {name}() {{}}\n')
    command = [*compile_command, "-MMD", "-c", "src/a.cu", "src/b.cu"]

    def depfiles():
        found = [(ws / f"{name}.d").read_text() for name in "ab"]
        for name in "ab":
            assert list(linked_kernels(ws, f"{name}.o").values()) == [[[name]]]
            (ws / f"{name}.o").unlink()
            (ws / f"{name}.d").unlink()
        return found

    assert launch(ws, *command)[1] in CACHED
    ours = depfiles()
    ws.run(*command)
    assert ours == depfiles()


def test_never_calls_itself(ws):
    ws.write("k.hip", KERNEL)
    wrapper = f'#!/bin/sh\nexec "{toolchain.FATLINK}" "{toolchain.hipcxx()}" "$@"\n'
    launch(ws, write_script(ws, "clang++", wrapper), *BARE_HIP, "-c", "k.hip")
    assert sum(what in CACHED for what in logged(ws)) == 1
    assert linked_kernels(ws, "k.o") == {"gfx942": [["k"]]}


def test_serves_as_the_prefix_of_ccache(ws, compile_command):
    ccache = toolchain.find_program("ccache", "ccache")
    ws.write("k.cu", KERNEL)
    env = {"CCACHE_DIR": ws / "ccache", "CCACHE_PREFIX": toolchain.FATLINK, **logging(ws)}
    for _ in range(2):
        ws.run(ccache, *compile_command, "-c", "k.cu", "-o", "k.o", env=env)
        assert list(linked_kernels(ws, "k.o").values()) == [[["k"]]]
    (what,) = logged(ws)
    assert what in CACHED
