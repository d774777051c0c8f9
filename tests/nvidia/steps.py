"""Builds NVIDIA libraries one fatlink step at a time, and looks into and runs the results."""

import re
from pathlib import Path

import pytest

from support import gpu, toolchain

PROGRAMS = Path(__file__).parent / "programs"
FEATURES = ["ok variables", "hello from the device", "managed 9", "ok device-side launch"]
OTHER_SANITIZERS = ["racecheck", "synccheck", "initcheck"]
# Makes the driver ignore machine code, and compile and link the PTX.
FROM_PTX = {"CUDA_FORCE_PTX_JIT": "1"}
FUNCTION = "__device__ unsigned twice(unsigned x) { return 2 * x; }\n"
KERNEL = """
__device__ unsigned twice(unsigned);
extern "C" __global__ void kernel(unsigned* out) { out[threadIdx.x] = twice(threadIdx.x); }
"""


def compile_device(ws, source, arch="sm_90", *flags, output=None, **options):
    output = output or f"{Path(source).stem}.{arch}.o"
    ws.fatlink("compile", f"--arch={arch}", *flags, source, "-o", output, **options)
    return output


def compile_text(ws, name, text, arch="sm_90", *flags):
    ws.write(name, text)
    return compile_device(ws, name, arch, *flags)


def link(ws, arch, *inputs, name="image"):
    ws.fatlink("link", f"--arch={arch}", *inputs, "-o", f"{name}.{arch}.elf")
    return f"{name}.{arch}.elf"


def library(
    ws, name, archs, sources, device_sources=(), flags=(), archives=(), compress=False, copies=()
):
    """Writes NAME.fatbin and NAME.o, and returns the name of the second."""
    images, hosts = [], []
    link_flags = [flag for flag in flags if not flag.startswith("--root")]
    for arch in archs:
        objects = [compile_device(ws, s, arch, *flags) for s in (*sources, *device_sources)]
        images.append(link(ws, arch, *link_flags, *objects, *archives, name=name))
    for source in sources:
        hosts.append(f"{Path(source).stem}.host.o")
        ws.fatlink("host", f"--arch={','.join(archs)}", *flags, source, "-o", hosts[-1])
    ws.fatlink("bundle", *images, *(["--compress"] if compress else []), "-o", f"{name}.fatbin")
    allowed = [f"--allow-copies={pattern}" for pattern in copies]
    ws.fatlink("embed", f"{name}.fatbin", *hosts, *archives, *allowed, "-o", f"{name}.o")
    return f"{name}.o"


def tools_run(log):
    """The costly steps that a log of -v shows to have run. A "front end" is cicc stopped early."""
    patterns = {
        "front end": r"/cicc .*(-lto|--device-syntax-only)$",
        "cicc": "/cicc ",
        "ptxas": "/ptxas ",
        "cudafe++": r"/cudafe\+\+",
        "host": " -c -x c",
    }
    lines = [line for line in log.splitlines() if not line.startswith("#") and "-###" not in line]
    names = (next((n for n, p in patterns.items() if re.search(p, line)), None) for line in lines)
    return [name for name in names if name]


def cuobjdump(ws, *args):
    return ws.run(toolchain.find_program("cuobjdump", "cuobjdump"), "-all", *args).stdout


def contents(ws, file):
    """Such as ["sm_90.cubin", "sm_80.ptx", "sm_80.ptx"]."""
    return re.findall(r"\.(sm_\w+\.(?:cubin|ptx))$", cuobjdump(ws, "-lelf", "-lptx", file), re.M)


def symbols(ws, file):
    """The functions and variables that an ELF file defines."""
    rows = [line.split() for line in ws.run("readelf", "-sW", file).stdout.splitlines()]
    return {r[-1] for r in rows if len(r) > 7 and r[3] in ("FUNC", "OBJECT") and r[-2] != "UND"}


def needs_gpu():
    """For tests that check nothing without one."""
    if gpu.launcher("sm_90") is None:
        pytest.skip("needs an sm_90 GPU")


def run(ws, program, *args, **options):
    """Runs it on an sm_90 GPU, then again under memcheck. Skips without a GPU."""
    output = ws.run_on_gpu("sm_90", program, *args, **options).stdout
    sanitize(ws, "memcheck", program, *args, **options)
    return output


def sanitize(ws, tool, program, *args, **options):
    sanitizer = toolchain.find_program("compute-sanitizer", "compute-sanitizer")
    command = [sanitizer, f"--tool={tool}", "--error-exitcode=1", ws / program, *args]
    assert re.search(r"SUMMARY: 0 (errors|hazards)", ws.run(*command, **options).stdout)
