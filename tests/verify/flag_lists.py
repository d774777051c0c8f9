"""The flags that each compiler lists for itself. Each is a list of words."""

import functools
import re
import subprocess

NUMBERS = ["0", "1", "4", "64"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def clang_names(compiler):
    """Warnings are a third of the list, and all alike to fatlink, so most are left out."""
    lines = output_of(compiler, "--autocomplete=-").splitlines()
    names = sorted({line.split("\t")[0] for line in lines if line})
    warnings = [name for name in names if name.startswith("-W")]
    return sorted({*names} - {*warnings}) + warnings[::40]


def clang_flag(compiler, rng):
    name = rng.choice(clang_names(compiler))
    if not name.endswith("="):
        return [name]
    values = output_of(compiler, f"--autocomplete={name}").split("\n")
    return [
        name
        + rng.choice([value for value in values if re.fullmatch(r"[^-\s]\S*", value)] or NUMBERS)
    ]


@functools.cache
def nvidia_flags(tool):
    """From the help of nvcc or ptxas: each option with each value that its entry allows."""
    flags = []
    for entry in re.split(r"\n(?=--)", output_of(tool, "--help"))[1:]:
        name, argument = re.match(r"(\S+) ?([^(\n]*)", entry).groups()
        allowed = re.search(r"Allowed values for this option:(.*?)\.\n", entry, re.S)
        values = re.findall(r"'([^']+)'", allowed[1] if allowed else "") or NUMBERS
        if "true|false" in argument:
            values = ["true", "false"]
        flags.append([f"{name}={value}" for value in values] if argument.strip() else [name])
    return flags


@functools.cache
def gcc_flags():
    text = output_of("g++", "--help=optimizers", "--help=common", "--help=target", "--help=c++")
    return sorted(set(re.findall(r"^  (-[fgmO][\w+.-]*) ", text, re.M)))


def nvcc_flag(compiler, ptxas, rng):
    tool = rng.choice(["nvcc", "nvcc", "ptxas", "host"])
    if tool == "host":
        return ["-Xcompiler", rng.choice(gcc_flags())]
    flag = rng.choice(rng.choice(nvidia_flags(compiler if tool == "nvcc" else ptxas)))
    return [flag] if tool == "nvcc" else ["-Xptxas", flag]
