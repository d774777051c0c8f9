"""Generated programs: the oracle checks each link, and a GPU each result.

FATLINK_TEST_SEED is the first seed, and FATLINK_TEST_PROGRAMS their number. A seed fixes the
program, the architecture and the compiler.
"""

import os

import pytest

from amdgpu import linking
from amdgpu.oracle import rules
from amdgpu.random_programs import generator, printer
from support import gpu, toolchain
from support.workspace import Workspace

FIRST = int(os.environ.get("FATLINK_TEST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("FATLINK_TEST_PROGRAMS", "22")))
TARGETS = [(arch, v) for v in toolchain.hip_versions() for arch in linking.archs_of(v)]
RUNNABLE = [(arch, v) for arch, v in TARGETS if gpu.launcher(arch) is not None]


def link_and_check(ws, seed, arch, version, more_flags=()):
    program = generator.generate(seed, has_agprs=arch.startswith("gfx9"))
    sources = {f"file{i}.cu": printer.source(program, i) for i in range(program.files)}
    budget = [f"--max-threads={program.max_threads}"] if program.max_threads else []
    levels = zip(sources, program.optimisation, strict=True)
    flags = {name: [level, *budget, *more_flags, *linking.BARE] for name, level in levels}
    linker = toolchain.hipcxx(22) if version == 23 else None  # That compiler comes without lld.
    code, _ = linking.link(ws, toolchain.hipcxx(version), arch, sources, flags, linker)
    all_needs = rules.check(code, **program.oracle_knowledge())
    for kernel in program.kernels:
        assert_oracle_saw_the_source(kernel, all_needs[kernel.name])
    return list(sources), list(code.kernels)


def assert_oracle_saw_the_source(kernel, needs):
    """An oracle that missed a call would pass a bad link."""
    reached = kernel.reach()
    seen = {name.removesuffix(".private") for name in needs.functions}
    assert seen >= {f.name for f in reached if not f.may_inline}
    assert {use.variable for use in needs.lds} == {v.number for f in reached for v in f.lds}
    for kind, count in {"VGPR": needs.vgprs, "AGPR": needs.agprs, "SGPR": needs.sgprs}.items():
        assert count > max(f.registers.get(kind, -1) for f in reached)


@pytest.mark.parametrize("seed", SEEDS)
def test_link_satisfies_the_oracle(ws, seed):
    link_and_check(ws, seed, *TARGETS[seed % len(TARGETS)])


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("runner"))
    headers = ["-D__HIP_PLATFORM_AMD__", f"-I{os.environ['ROCM_PATH']}/include"]
    source = linking.HERE / "random_programs" / "runner.cpp"
    return ws.link_program(RUNNABLE[0][0], *headers, "-rdynamic", source)


@pytest.mark.skipif(not RUNNABLE, reason="needs an AMD GPU or a launcher")
@pytest.mark.parametrize("seed", SEEDS)
def test_gpu_agrees_with_the_cpu(ws, runner, seed):
    arch, version = RUNNABLE[seed % len(RUNNABLE)]
    assert_gpu_agrees(ws, runner, arch, *link_and_check(ws, seed, arch, version))


def assert_gpu_agrees(ws, runner, arch, sources, kernels):
    ws.run("g++", "-x", "c++", "-shared", "-fPIC", f"-I{linking.HERE}", *sources, "-o", "cpu.so")
    output = ws.run_on_gpu(arch, runner, "linked.elf", "./cpu.so", *kernels).stdout
    assert output.splitlines() == [f"ok {kernel}" for kernel in kernels]


# The architecture, the compiler's version, and flags.
OTHER_WAYS = {
    "wave64": ("gfx1100", toolchain.hip_versions()[0], ["-mwavefrontsize64"]),
    "preloaded": ("gfx942", 22, ["-mllvm", "-amdgpu-kernarg-preload-count=16"]),
    "clang23_cdna": ("gfx942", 23, ["-mcode-object-version=5"]),
    "clang23_rdna": ("gfx1100", 23, ["-mcode-object-version=5"]),
}
# clang 23 has no --max-threads.
UNBUDGETED = [seed for seed in SEEDS if not generator.generate(seed, False).max_threads][::4]


@pytest.mark.parametrize("seed", UNBUDGETED)
@pytest.mark.parametrize("way", OTHER_WAYS)
def test_link_of_code_compiled_another_way_satisfies_the_oracle(ws, way, seed):
    link_and_check(ws, seed, *OTHER_WAYS[way])


@pytest.mark.parametrize("seed", UNBUDGETED)
@pytest.mark.parametrize("way", OTHER_WAYS)
def test_code_compiled_another_way_agrees_with_the_cpu(ws, request, way, seed):
    arch = OTHER_WAYS[way][0]
    if gpu.launcher(arch) is None:
        pytest.skip(f"needs a {arch} GPU or a launcher")
    runner = request.getfixturevalue("runner")
    assert_gpu_agrees(ws, runner, arch, *link_and_check(ws, seed, *OTHER_WAYS[way]))
