"""tidy.py BUILD_DIR: runs clang-tidy on each translation unit of a build, the largest first."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def parsing_flags(command: str) -> list[str]:
    """The flags that decide how a source parses. The others may be GCC's alone."""
    words = shlex.split(command)
    flags: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(("-D", "-U", "-I", "-std=")):
            flags.append(word)
    return flags


def findings_in(unit: dict[str, str]) -> str:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit["file"]]
    command += ["--", *parsing_flags(unit["command"])]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout + result.stderr if result.returncode else ""


def main() -> int:
    units = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    if not units:
        sys.exit("tidy: no source to check")
    units.sort(key=lambda unit: -Path(unit["file"]).stat().st_size)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(findings_in, units))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
