"""Whole programs. Each is built and linked everywhere, and last run where there is a GPU."""

import re
import sys

import pytest

from nvidia import steps
from nvidia.steps import FEATURES, PROGRAMS
from support import gpu, toolchain

TWICE = PROGRAMS / "twice.cu"


def host_main(ws, *functions):
    calls = " ".join(f"void {name}(); {name}();" for name in functions)
    return ws.write("main.cpp", f"int main() {{ {calls} }}\n")


def user(ws, name, bias, archs=("sm_90",), **options):
    flags = [f"-DNAME={name}", f"-DBIAS={bias}", "-fPIC"]
    return steps.library(ws, name, archs, [PROGRAMS / "user.cu"], flags=flags, **options)


def third_party(ws, source, *flags):
    ws.run(toolchain.nvcc(), "-dc", "-Xcompiler=-fPIC", *flags, source, "-o", "third.o")
    ws.run("ar", "rc", "libthird.a", "third.o")
    return "libthird.a"


def registered_names(ws, host_object, pattern):
    return set(re.findall(rf"^{pattern}$", ws.run("strings", host_object).stdout, re.M))


@pytest.mark.parametrize("case", toolchain.CASE_NAMES)
@gpu.static_then_run("sm_90")
def test_case(ws, case, runs):
    sources = toolchain.case_sources(case)
    hosts = [source for source in sources if source.stem in ("main", "other")]
    devices = [source for source in sources if source not in hosts]
    program = ws.link_program("sm_90", steps.library(ws, case, ["80", "sm_90"], hosts, devices))
    assert steps.contents(ws, program) == ["sm_80.cubin", "sm_90.cubin"] + ["sm_80.ptx"] * len(
        sources
    )
    if runs:
        assert "ok " in steps.run(ws, program)
        assert "ok " in steps.run(ws, program, env=steps.FROM_PTX)
        for tool in steps.OTHER_SANITIZERS:
            steps.sanitize(ws, tool, program)


@pytest.mark.parametrize(
    ("arch", "flags"), [("sm_90", []), ("compute_80", []), ("90", ["--lto"]), ("sm_90", ["-G"])]
)
@gpu.static_then_run("sm_90")
def test_variables_printf_and_device_side_launch(ws, arch, flags, runs):
    built = steps.library(ws, "k", [arch], [PROGRAMS / "features.cu"], [TWICE], flags)
    program = ws.link_program("sm_90", host_main(ws, "run_features"), built)
    statics = registered_names(ws, "features.host.o", r"__nv_static_\w+")
    assert len(statics) == 3
    assert statics <= steps.symbols(ws, f"k.{arch}.elf")
    if runs:
        assert steps.run(ws, program).splitlines() == FEATURES


@gpu.static_then_run("sm_90")
def test_source_with_no_external_symbol(ws, runs):
    source = """
        #include <cstdio>
        static __global__ void kernel() { printf("early\\n"); }
        extern void (*hook)();
        static int set = (hook = [] { kernel<<<1, 1>>>(); cudaDeviceSynchronize(); }, 0);
    """
    built = steps.library(ws, "k", ["sm_90"], [ws.write("quiet.cu", source)])
    main = ws.write("main.cpp", "void (*hook)(); int main() { hook(); }")
    program = ws.link_program("sm_90", main, built)
    (name,) = registered_names(ws, "quiet.host.o", r"__nv_static_\w+")
    assert name in steps.symbols(ws, "k.sm_90.elf")
    if runs:
        assert steps.run(ws, program) == "early\n"


@gpu.static_then_run("sm_90")
def test_driver_picks_one_architectures_ptx_when_their_sources_differ(ws, runs):
    flags = ["-DNAME=first", "-DBIAS=1"]
    wrong = "__device__ unsigned twice(unsigned) { return 0; }"
    old = [steps.compile_device(ws, PROGRAMS / "user.cu", "75", *flags)]
    old += [steps.compile_text(ws, "a.cu", "", "75"), steps.compile_text(ws, "b.cu", wrong, "75")]
    new = [steps.compile_device(ws, PROGRAMS / "user.cu", "80", *flags)]
    new += [steps.compile_device(ws, TWICE, "80")]
    ws.fatlink("bundle", steps.link(ws, "75", *old), steps.link(ws, "80", *new), "-o", "k.fatbin")
    ws.fatlink("host", "--arch=75,80", *flags, PROGRAMS / "user.cu", "-o", "host.o")
    ws.fatlink("embed", "k.fatbin", "host.o", "-o", "k.o")
    program = ws.link_program("sm_90", host_main(ws, "first"), "k.o")
    assert steps.contents(ws, program).count("sm_80.ptx") == 3
    if runs:
        assert steps.run(ws, program) == "ok first\n"


@gpu.static_then_run("sm_90")
def test_static_and_shared_libraries_each_use_a_thirds_functions(ws, runs):
    ws.run("ar", "rc", "libtwice.a", steps.compile_device(ws, TWICE))
    for bias, name in enumerate(["first", "second", "shared"]):
        user(ws, name, bias, archives=["libtwice.a"])
    ws.run("ar", "rc", "libfirst.a", "first.o")
    shared = ws.link_program("sm_90", "-shared", "shared.o", output="libshared.so")
    main = host_main(ws, "first", "shared", "second")
    program = ws.link_program("sm_90", main, "libfirst.a", "second.o", shared)
    assert steps.contents(ws, program) == ["sm_90.cubin"] * 2
    if runs:
        assert steps.run(ws, program) == "ok first\nok shared\nok second\n"


@pytest.mark.parametrize("arch", ["sm_90", "80"])
@gpu.static_then_run("sm_90")
def test_third_party_archive_with_device_state(ws, arch, runs):
    archive = third_party(ws, PROGRAMS / "stateful.cu", "-arch=sm_" + arch.removeprefix("sm_"))
    built = user(ws, "first", 5, [arch], archives=[archive])
    program = ws.link_program("sm_90", host_main(ws, "initialise", "first"), built, archive)
    assert "factor" in steps.symbols(ws, f"first.{arch}.elf")
    if runs:
        assert steps.run(ws, program) == "ok first\n"


@gpu.static_then_run("sm_90")
def test_two_libraries_share_a_third_party_archive(ws, runs):
    source = (
        "__device__ unsigned two = 2; __device__ unsigned twice(unsigned x) { return two * x; }"
    )
    archive = third_party(ws, ws.write("third.cu", source), "-arch=sm_90")
    built = [user(ws, n, len(n), archives=[archive], copies=["two"]) for n in ("first", "second")]
    program = ws.link_program("sm_90", host_main(ws, "first", "second"), *built, archive)
    assert "two" in steps.symbols(ws, "first.sm_90.elf") & steps.symbols(ws, "second.sm_90.elf")
    if runs:
        assert steps.run(ws, program) == "ok first\nok second\n"


@gpu.static_then_run("sm_90")
def test_nvcc_can_link_the_program(ws, runs):
    built = user(ws, "first", 1, device_sources=[TWICE], compress=True)
    ws.run(toolchain.nvcc(), "-arch=sm_90", host_main(ws, "first"), built, "-o", "program")
    assert "sm_90.cubin" in steps.contents(ws, "program")
    if runs:
        assert steps.run(ws, "program") == "ok first\n"


@pytest.mark.parametrize("options", [[], ["--compress"]])
@gpu.static_then_run("sm_90")
def test_cumoduleload(ws, options, runs):
    objects = [
        steps.compile_text(ws, "k.cu", steps.KERNEL, "90"),
        steps.compile_device(ws, TWICE, "90"),
    ]
    image = steps.link(ws, "90", *objects)
    ws.fatlink("bundle", image, *options, "-o", "k.fatbin")
    assert "Function : kernel" in steps.cuobjdump(ws, "-sass", "k.fatbin")
    if runs:
        for file in ("k.fatbin", image):
            loaded = ws.run_on_gpu("sm_90", sys.executable, PROGRAMS / "load_module.py", file)
            assert loaded.stdout == "0 2 4 6\n"


@pytest.mark.parametrize(
    "flags", [["--arch=sm_80,sm_90,sm_100"], ["--arch=80"], ["--arch=sm_90", "--lto"]], ids=" ".join
)
def test_thrust_lambdas_virtual_calls_and_grid_barriers(ws, flags):
    steps.needs_gpu()
    sources = [PROGRAMS / "toolkit.cu", "--device-source", PROGRAMS / "square.cu"]
    ws.fatlink("build", *flags, "--extended-lambda", *sources, "-o", "k.o")
    output = steps.run(ws, ws.link_program("sm_90", "k.o"))
    assert output == "ok virtual call\nok thrust\nok grid barrier\n"
