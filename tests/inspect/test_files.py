"""Objects that are not linked yet, and files that cannot be read."""

import random

import pytest

from support import inspection


def test_an_object_says_that_it_is_not_linked(ws, library):
    text = ws.fatlink("inspect", library.objects[0], env={"COLUMNS": None}).stdout
    assert "dispatch(int*)" in text
    assert "not linked yet" in text


def test_an_object_without_kernels_lists_its_functions(ws, library):
    (found,) = inspection.architectures(ws, library.objects[1]).values()
    registers = {function["name"]: function["registers"] for function in found["functions"]}
    assert registers["heavy(int*)"] >= 100 > registers["tiled(int*)"]
    assert "\nheavy(int*) " in ws.fatlink("inspect", library.objects[1]).stdout


def test_an_archive_may_hold_both_vendors_and_other_files(ws, library_for):
    for arch in ("gfx942", "sm_90"):
        (ws / f"{arch}.o").write_bytes(library_for(arch).objects[0].read_bytes())
    ws.run("ar", "rcS", "lib.a", "gfx942.o", ws.write("notes.txt", "text"), "sm_90.o")
    found = inspection.architectures(ws, "lib.a")
    files = {arch: [image["file"] for image in each["images"]] for arch, each in found.items()}
    assert files == {"gfx942": ["lib.a(gfx942.o)"], "sm_90": ["lib.a(sm_90.o)"]}


@pytest.mark.parametrize("text", ["", "some text"])
def test_a_file_without_device_code_is_an_error(ws, text):
    ws.write("file", text)
    assert "file: holds no AMD or NVIDIA device code" in ws.fatlink_fails("inspect", "file")


def test_a_missing_file_is_an_error(ws):
    assert "absent.so" in ws.fatlink_fails("inspect", "absent.so")


def test_a_truncated_file_is_an_error(ws, library):
    ws.fatlink("bundle", library.image, "-o", "whole.fatbin")
    for path in (library.image, ws / "whole.fatbin"):
        (ws / "half").write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        assert "error: half: " in ws.fatlink_fails("inspect", "half")


def test_damage_never_crashes(ws, library):
    ws.fatlink("bundle", library.image, "-o", "whole.fatbin")
    whole = (ws / "whole.fatbin").read_bytes()
    generator = random.Random(1)
    for _ in range(100):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        (ws / "damaged").write_bytes(damaged)
        result = ws.fatlink("inspect", "--why", "damaged", ok=None, env={"COLUMNS": 80})
        assert result.returncode == 0 or result.stderr.startswith("fatlink: error: damaged")
