"""What `fatlink inspect` prints for people, and its filters."""

import re

import pytest

from support import inspection, toolchain

NO_TERMINAL = {"COLUMNS": None}


def show(ws, *args, env=NO_TERMINAL):
    return ws.fatlink("inspect", *args, env=env).stdout


def names(ws, *args):
    return re.findall(r"^(\w+)\(", show(ws, *args), re.M)


def test_a_row_has_the_figures_of_the_json(ws, library):
    kernel = inspection.kernels(ws, library.image, key="name")["dispatch(int*)"]
    _, headings, line, *_ = show(ws, library.image, "--kernel=dispatch").splitlines()
    row = dict(zip(headings.split(), line.split(), strict=True))
    keys = {"REGS": "registers", "STACK": "stack", "SHARED": "shared_memory", "CODE": "code_size"}
    assert {heading: int(row[heading]) for heading in keys} == {
        heading: kernel[key] for heading, key in keys.items()
    }
    assert row["OCC"] == "{waves}/{max_waves}".format(**kernel["occupancy"])
    assert row["LIMIT"] == "registers"


def test_a_callee_to_blame_is_named_without_asking(ws, library):
    assert "in heavy(int*), through dispatch > middle > heavy" in show(ws, library.image)


def test_why_shows_the_shared_memory_map(ws, library):
    text = show(ws, library.image, "--why", "--kernel=dispatch")
    assert re.search(r"\d+ +2000  tiled\(int\*\)::tile, through dispatch > middle > deep", text)
    assert re.search(r"\d+ +dynamic  sized_by_launch", text)


def test_kernels_come_by_name(ws, library):
    assert names(ws, library.image) == ["dispatch", "indirect", "light", "recursive"]


@pytest.mark.parametrize(
    ("key", "first"),
    [("registers", "dispatch"), ("stack", "recursive"), ("shared-memory", "dispatch")],
)
def test_sorting_puts_the_worst_first(ws, library, key, first):
    assert names(ws, library.image, f"--sort={key}", "--top=1") == [first]


def test_sorting_by_occupancy_puts_the_lowest_first(ws, library):
    assert names(ws, library.image, "--sort=occupancy")[:2] == ["dispatch", "indirect"]


def test_patterns_match_names_and_symbols(ws, library):
    assert names(ws, library.image, "--kernel=l?g*(", "--kernel=_Z9rec") == ["light", "recursive"]


def test_functions_are_listed_on_request(ws, library):
    listed = names(ws, library.image, "--functions", "--sort=registers", "--top=2")
    assert listed == ["heavy", "fairly_heavy"]


@pytest.mark.parametrize("width", [40, 60, 80])
def test_no_line_is_wider_than_the_terminal(ws, library, width):
    lines = show(ws, library.image, "--why", env={"COLUMNS": width}).splitlines()
    assert max(map(len, lines)) <= width
    assert any(line.startswith("recursive") for line in lines)


def test_a_long_name_keeps_its_ends_in_a_terminal_and_all_of_it_in_a_pipe(ws):
    name = f"first_{'x' * 200}_last"
    ws.write("a.cu", f"__attribute__((global)) void {name}(int*) {{}}")
    flags = ["--arch=gfx942", f"--compiler={toolchain.hipcxx()}", "-nogpuinc", "-nogpulib"]
    ws.fatlink("compile", *flags, "a.cu", "-o", "a.o")
    assert f"\n{name}(int*)\n" in show(ws, "a.o")
    (line,) = re.findall(r"^first_x+\.\.\.x+_last$", show(ws, "a.o", env={"COLUMNS": 80}), re.M)
    assert len(line) == 80


def test_architectures_are_chosen_in_any_spelling(ws, library_for):
    images = [library_for(arch).image for arch in ("gfx942", "sm_90")]
    assert list(inspection.architectures(ws, *images)) == ["gfx942", "sm_90"]
    assert list(inspection.architectures(ws, *images, "--arch=9.0")) == ["sm_90"]
    assert list(inspection.architectures(ws, *images, "--arch=GFX942")) == ["gfx942"]


def test_an_absent_architecture_is_an_error_that_lists_those_present(ws, library):
    error = ws.fatlink_fails("inspect", library.image, "--arch=sm_75")
    assert f"no code for sm_75\n  there is code for {library.arch}" in error


def test_an_unknown_sort_key_is_an_error_that_lists_the_keys(ws, library):
    assert "name, occupancy, registers" in ws.fatlink_fails("inspect", library.image, "--sort=size")
