"""After any edit, an incremental build gives the bytes of a clean one in another folder."""

import os
import shutil

import pytest

from trust.edits import EditedLibrary
from trust.vendors import AMD, AMD_WITH_HEADERS, NVIDIA, THOROUGH, kernel

RUNS = {
    "amd manifest": (AMD, False, 200 if THOROUGH else 8),
    "amd spec": (AMD_WITH_HEADERS, True, 6 if THOROUGH else 0),
    "nvidia manifest": (NVIDIA, False, 16 if THOROUGH else 0),
}


@pytest.mark.parametrize(("vendor", "uses_spec", "count"), RUNS.values(), ids=RUNS)
def test_random_edits(ws, vendor, uses_spec, count):
    if not count:
        pytest.skip("needs FATLINK_TEST_THOROUGH")
    library = EditedLibrary(ws, vendor, count, uses_spec)
    kinds = ["spec", "guard", "header"] if uses_spec else library.kinds()
    edits = [kind for _ in range(count) for kind in library.random.sample(kinds, len(kinds))]
    library.build("kept", jobs=2)
    for done, kind in enumerate(edits[:count], 1):
        library.edit(kind)
        same = library.build("kept", jobs=2) == library.build("clean", jobs=1)
        assert same, f"after {edits[:done]}"
        shutil.rmtree(ws / "clean")


def test_line_information_follows_a_source_that_was_only_touched(ws):
    """ptxas records the source's time, which the PTX does not hold."""
    NVIDIA.compiler()
    source = ws.write("a.cu", kernel("a", "*out = 1;"))

    def compile_source(output, *options):
        ws.fatlink(*NVIDIA.step("compile"), "-lineinfo", *options, "a.cu", "-o", output)
        return (ws / output).read_bytes()

    compile_source("kept.o", "--work-dir=work")
    os.utime(source, (1e9, 1e9))
    assert compile_source("kept.o", "--work-dir=work") == compile_source("clean.o")
