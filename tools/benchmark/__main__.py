"""The command line of tools/bench."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import code
from .chart import render_chart
from .edits import edits_table
from .history import Replay, archs_of, gpu_sample
from .launchers import launchers
from .measure import BenchError, output_of
from .memory import compiles_in, memory_rows, own_compiles
from .report import render_tables
from .results import Result, load_comparisons
from .subject import ROOT, Subject
from .ways import AMD_WAYS, LIBRARY, NVIDIA_WAYS, Setting


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Build kernels/ with fatlink and in the other ways. Prints a table of all "
        "results in the results directory, and draws them there in chart.svg.",
    )
    add = parser.add_argument
    add("--arch", action="append", metavar="LIST", help="default gfx942; repeat to compare more")
    add("--way", action="append", choices=AMD_WAYS | NVIDIA_WAYS, help="default all; may repeat")
    add("--compiler", action="append", help="default those that tools/setup found; may repeat")
    add("--only", default="", metavar="PATTERN", help="build only these specialisations")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--run", action="store_true", help="also check and time the kernels on this GPU")
    add("--no-rebuilds", action="store_true", help="leave out the builds after an edit")
    add("--edits", action="store_true", help="instead, edit one big AMD source")
    add("--memory", action="store_true", help="instead, build heavy sources within a memory budget")
    add("--history", type=int, metavar="N", help="instead, replay a project's last N commits")
    add("--commands", type=Path, metavar="JSON", help="the project, for --history or --memory")
    add("--sample", type=int, metavar="N", help="for --history: only N of its GPU sources")
    add("--fatlink", type=Path, default=ROOT / "build/release/prefix/bin/fatlink")
    add("--results", type=Path, default=ROOT / "build/bench", metavar="DIR")
    add("--report", action="store_true", help="build nothing; show the stored results")
    options = parser.parse_args()
    if options.history and not options.commands:
        parser.error("--history needs --commands, the project's compile_commands.json")
    return options


def _compilers(chosen: list[str] | None, amd: bool) -> list[Path]:
    names = [os.environ.get("HIPCXX", "amdclang++"), os.environ.get("FATLINK_TEST_HIPCXX_22", "")]
    names = chosen or (names if amd else [os.environ.get("CUDACXX", "nvcc")])
    paths = {name: shutil.which(name) for name in names if name}
    if missing := [name for name, path in paths.items() if not path]:
        raise BenchError(f"cannot find {missing[0]}; run tools/setup, or give --compiler")
    return [Path(path).absolute() for path in paths.values() if path]


def _compiler_name(compiler: Path) -> str:
    found = re.search(r"clang version (\d+)|release ([\d.]+)", output_of([compiler, "--version"]))
    if not found:
        raise BenchError(f"{compiler} is neither clang nor nvcc")
    return f"clang {found[1]}" if found[1] else f"nvcc {found[2]}"


def _machine(jobs: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"-j{jobs} on {model[1] if model else os.uname().machine}"


def _runs(options: argparse.Namespace) -> Iterator[tuple[list[str], Path, str]]:
    for typed in options.arch or ["gfx942"]:
        archs = typed.split(",")
        amd = archs[0].startswith("gfx")
        ways = AMD_WAYS if amd else NVIDIA_WAYS
        for index, compiler in enumerate(_compilers(options.compiler, amd)):
            # The slowest peer runs with the first compiler only, unless it is asked for.
            default = [way for way in ways if index == 0 or way != "per-file"]
            yield from ((archs, compiler, way) for way in options.way or default if way in ways)


def _measure(setting: Setting, way: str) -> Result:
    result = (AMD_WAYS | NVIDIA_WAYS)[way](setting)
    if (setting.directory / LIBRARY).exists():
        result.size = (setting.directory / LIBRARY).stat().st_size
        result.instructions = code.count_instructions(setting) if setting.is_amd else {}
    result.way, result.compiler = way, _compiler_name(setting.compiler)
    result.archs, result.machine = ",".join(setting.archs), _machine(setting.jobs)
    result.subject = f"{len(setting.subject.functions)} functions"
    return result


def _use_empty_store(directory: Path, fatlink: Path, compiler: Path, archs: list[str]) -> None:
    """The plugin is built first, as it is after a compiler's first use."""
    os.environ["FATLINK_CACHE_DIR"] = str(directory / "store")
    (directory / "empty.cu").write_text("")
    target = [f"--compiler={compiler}", f"--arch={archs[0]}"]
    output_of([fatlink, "compile", *target, directory / "empty.cu", "-o", directory / "empty.o"])


def _bench_edits(options: argparse.Namespace) -> None:
    fatlink = options.fatlink.absolute()
    for typed in options.arch or ["gfx942"]:
        for compiler in _compilers(options.compiler, amd=True):
            with tempfile.TemporaryDirectory(prefix="fatlink-bench-") as temp:
                _use_empty_store(Path(temp), fatlink, compiler, typed.split(","))
                with launchers(Path(temp), fatlink) as ways:
                    table = edits_table(Path(temp), ways, compiler, typed.split(","))
            print(f"{_compiler_name(compiler)}. {table}\n", flush=True)


def _bench_memory(options: argparse.Namespace) -> None:
    fatlink = options.fatlink.absolute()
    for typed in options.arch or ["gfx942"]:
        archs = typed.split(",")
        compiler = _compilers(options.compiler, amd=typed.startswith("gfx"))[0]
        with tempfile.TemporaryDirectory(prefix="fatlink-bench-") as temp:
            compiles = (
                compiles_in(options.commands)
                if options.commands
                else own_compiles(Path(temp), compiler, archs, options.jobs)
            )
            prepare = partial(_use_empty_store, fatlink=fatlink, compiler=compiler, archs=archs)
            print(f"{_compiler_name(compiler)}, {typed}, {_machine(options.jobs)}")
            for row in memory_rows(compiles, options.jobs, fatlink, prepare):
                print(row, flush=True)


def _show_results(directory: Path) -> None:
    comparisons = load_comparisons(directory)
    if not comparisons:
        raise BenchError(f"no results in {directory}")
    (directory / "chart.svg").write_text(render_chart(comparisons))
    print(render_tables(comparisons))


def _bench_history(options: argparse.Namespace) -> None:
    fatlink = options.fatlink.absolute()
    compiles = gpu_sample(compiles_in(options.commands), options.sample)
    archs = archs_of(compiles[0])
    if not archs:
        raise BenchError("the compile commands name no architecture")
    compiler = _compilers([compiles[0].words[0]], amd=archs[0].startswith("gfx"))[0]
    with tempfile.TemporaryDirectory(prefix="fatlink-bench-") as temp:
        _use_empty_store(Path(temp), fatlink, compiler, archs)
        replay = Replay(compiles, Path(temp), options.jobs)
        with launchers(Path(temp), fatlink) as ways:
            results = replay.measure(ways, options.history)
        for result in results:
            result.compiler, result.archs = _compiler_name(compiler), ",".join(archs)
            result.machine = _machine(options.jobs)
            result.save(options.results)
        _show_results(options.results)
        replay.verify(fatlink)


def _bench_library(options: argparse.Namespace) -> None:
    fatlink = options.fatlink.absolute()
    for archs, compiler, way in [] if options.report else list(_runs(options)):
        print(f"bench: {way}, {_compiler_name(compiler)}, {','.join(archs)}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="fatlink-bench-") as temp:
            if way == "fatlink":
                _use_empty_store(Path(temp), fatlink, compiler, archs)
            subject = Subject(Path(temp), fatlink, options.only)
            directory = Path(temp) / "build"
            directory.mkdir()
            rebuilds = not options.no_rebuilds
            setting = Setting(subject, directory, fatlink, compiler, archs, options.jobs, rebuilds)
            result = _measure(setting, way)
            result.save(options.results)
            if options.run and result.size:
                result.microseconds = code.time_kernels(setting)
                result.save(options.results)
    _show_results(options.results)


try:
    arguments = _parse()
    if arguments.edits:
        _bench_edits(arguments)
    elif arguments.memory:
        _bench_memory(arguments)
    elif arguments.history:
        _bench_history(arguments)
    else:
        _bench_library(arguments)
except (BenchError, OSError) as error:
    sys.exit(f"bench: error: {error}")
