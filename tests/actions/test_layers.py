"""The layers of docs/architecture.md."""

import re

import pytest

from support import toolchain

SOURCES = toolchain.ROOT / "src"
# Each may include those before it.
LAYERS = ["support", "elf", "core", "store", "admission", "action", "compile", "vendor"]
VENDORS = ["amdgpu", "nvidia"]


def code_in(directory):
    """Each file's text, without comments. The plugin is a program of its own."""
    paths = [path for path in (SOURCES / directory).rglob("*") if path.suffix in (".cpp", ".h")]
    assert paths
    return {
        str(path.relative_to(SOURCES)): re.sub(r"//.*", "", path.read_text())
        for path in paths
        if path.parent.name != "plugin"
    }


def matches(directory, pattern):
    return {
        name: found
        for name, text in code_in(directory).items()
        if (found := re.findall(pattern, text))
    }


@pytest.mark.parametrize("directory", LAYERS + VENDORS)
def test_includes_only_what_lies_below(directory):
    below = LAYERS[: LAYERS.index(directory)] if directory in LAYERS else LAYERS
    assert matches(directory, rf'#include "(?!(?:{"|".join([*below, directory])})/)(.*)"') == {}


def test_only_the_list_of_vendors_names_one():
    for path in SOURCES.iterdir():
        if path.is_dir() and path.name not in VENDORS:
            assert matches(path.name, r"\b(?:amdgpu|nvidia)(?:::|/)") == {}


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_vendor_makes_no_key_opens_no_store_and_starts_no_compile_step(vendor):
    assert matches(vendor, r"\b(?:keyOf|Store|openCache|makeExecutor|Child)\b") == {}
    # The one process that it starts asks clang's driver for a command.
    started = matches(f"{vendor}/compile", r"(?<![.>\w])execute\(")
    assert started == ({"amdgpu/compile/clang.cpp": ["execute("]} if vendor == "amdgpu" else {})
