"""After any edit, an incremental build gives the bytes of a clean one in another folder."""

import shutil

import pytest

from trust.edits import EditedLibrary
from trust.vendors import AMD, AMD_WITH_HEADERS, NVIDIA, THOROUGH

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
