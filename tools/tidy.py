"""tidy.py BUILD_DIR [PATH...]: runs clang-tidy on the build's sources, or on those under PATH.

Most of clang-tidy's time goes into LLVM's headers, so the sources of one directory that share
their flags are checked as one translation unit.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Flags = tuple[str, ...]


def parsing_flags(command: str) -> Flags:
    """The flags that decide how a source parses. GCC's precompiled headers are of no use here."""
    words = shlex.split(command)
    flags: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(("-D", "-U", "-I", "-std=", "-fno-rtti", "-fno-exceptions")):
            flags.append(word)
    return tuple(flags)


def group_sources(build: Path, under: list[Path]) -> list[tuple[Flags, list[Path]]]:
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if any(map(source.is_relative_to, under)) and not source.is_relative_to(build):
            groups[source.parent, parsing_flags(entry["command"])].append(source)
    units = [(flags, sources) for (_, flags), sources in groups.items()]
    return sorted(units, key=lambda unit: -len(unit[1]))


def tidy(flags: Flags, sources: list[Path]) -> str:
    """Returns the findings. Sources whose private names collide are checked in smaller groups."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"  // NOLINT\n' for source in sources)
        unit.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.name]
        result = subprocess.run([*command, "--", *flags], capture_output=True, text=True)
    if "clang-diagnostic-error" in result.stdout and len(sources) > 1:
        error = next(line for line in result.stdout.splitlines() if "diagnostic-error" in line)
        print(f"tidy: splitting a unit, which is slower: {error}")
        half = len(sources) // 2
        return tidy(flags, sources[:half]) + tidy(flags, sources[half:])
    return result.stdout + result.stderr if result.returncode else ""


def main() -> int:
    build, *under = (Path(argument).resolve() for argument in sys.argv[1:])
    units = group_sources(build, under or [ROOT])
    if not units:
        sys.exit("tidy: no source to check")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(lambda unit: tidy(*unit), units))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
