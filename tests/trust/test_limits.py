"""Past a limit the refusal is clear, and comes under a cap on memory and processor time."""

import struct

import pytest

from support import toolchain

FORMATS = toolchain.ROOT / "tests/formats"
CAPS = [f"--as={1 << 30}", "--cpu=20"]
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"


def refusal(ws, *arguments):
    result = ws.run("prlimit", *CAPS, toolchain.FATLINK, *arguments, ok=False)
    assert result.returncode == 1
    return result.stderr


def nvidia_entry(flags, size):
    entry = struct.pack("<HHIQIIHHI8xQ8xQ", 2, 257, 64, 8, 8, 0, 0, 0, 90, flags, size) + bytes(8)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


ABSURD = {
    "entries": BUNDLE + struct.pack("<Q", 1 << 60) + bytes(64),
    "entry size": BUNDLE + struct.pack("<QQQQ", 1, 0, 1 << 60, 10) + b"hip-gfx942",
    "zstd size": b"CCOB" + struct.pack("<HHQQQ", 3, 1, 64, 1 << 50, 0) + bytes(32),
    "zlib size": b"CCOB" + struct.pack("<HHIIQ", 2, 0, 56, 0xFFFFFFFF, 0) + bytes(32),
    "container size": struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 1 << 60),
    "nvidia lz4 size": nvidia_entry(0x2000, 0xFFFFFFFF),
    "nvidia zstd size": nvidia_entry(0x8000, 0xFFFFFFFF),
}


@pytest.mark.parametrize("data", ABSURD.values(), ids=ABSURD)
def test_fat_binary_that_claims_an_absurd_size(ws, data):
    (ws / "absurd.fatbin").write_bytes(data)
    assert "absurd.fatbin: " in refusal(ws, "inspect", "absurd.fatbin")


def test_response_files_that_include_each_other(ws):
    ws.write("one", "@sub/../other")
    ws.write("other", "@one")
    (ws / "sub").mkdir()
    assert "include each other" in refusal(ws, "link", "@one")


@pytest.mark.parametrize("letters", [1, 1_000_000])
def test_response_files_that_multiply(ws, letters):
    for level in range(40):
        ws.write(f"r{level}", f"@r{level + 1} @r{level + 1}")
    ws.write("r40", "X" * letters)
    assert "more than" in refusal(ws, "link", "@r0")


def test_response_files_that_nest_too_deep(ws):
    for level in range(200):
        (ws / f"r{level}").write_text(f"@r{level + 1}")
    assert "more than" in refusal(ws, "link", "@r0")


def test_json_that_nests_without_end(ws):
    ws.write("deep.json", '{"a":' * 1_000_000)
    assert "deep.json: " in refusal(ws, "diff", "deep.json", "deep.json")


def test_spec_of_a_billion_combinations(ws):
    spec = """
        from fatlink import Axis, Library
        lib = Library("k")
        lib.device_functions("f", body="", axes=[Axis(a, range(1000)) for a in "xyz"])
        """
    assert "the limit is 1,000,000" in refusal(ws, "generate", ws.write("s.py", spec), "-o", "out")
