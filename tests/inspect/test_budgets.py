"""Budgets on `fatlink link`."""

import pytest

from support import inspection


def link(ws, library, *budgets, ok=True):
    command = ["link", f"--arch={library.arch}", *library.objects, "-o", "out.elf", *budgets]
    return ws.fatlink(*command, ok=ok).stderr


def test_a_budget_may_be_met_exactly(ws, library):
    kernel = inspection.kernels(ws, library.image, key="name")["dispatch(int*)"]
    registers, waves = kernel["registers"], kernel["occupancy"]["waves"]
    link(ws, library, f"--max-registers={registers}", f"--min-occupancy={waves}")
    assert (ws / "out.elf").read_bytes() == library.image.read_bytes()
    link(ws, library, f"--max-registers={registers - 1}", ok=False)
    link(ws, library, f"--min-occupancy={waves + 1}", ok=False)


@pytest.mark.parametrize(
    ("budget", "blame"),
    [
        ("--max-registers=40", "in heavy(int*), through dispatch > middle > heavy"),
        ("--max-registers=40", " fairly_heavy ("),
        ("--max-stack=500", "bytes in deep(int*), through dispatch > middle > deep"),
        ("--max-stack=100000", "recursion in fibonacci(int), through recursive > fibonacci"),
        ("--max-shared-memory=2000", "2000 bytes for tiled(int*)::tile"),
        ("--min-occupancy=75%", "in heavy(int*), through indirect > heavy"),
    ],
)
def test_a_broken_budget_names_the_function(ws, library, budget, blame):
    error = link(ws, library, budget, ok=False)
    assert budget in error
    assert blame in error


def test_spills_in_a_callee_break_the_budget(ws, library):
    callees = library.compile("callees", "-DVALUES=150", "--max-threads=1024")
    command = ["link", f"--arch={library.arch}", library.objects[0], callees, "-o", "out.elf"]
    error = ws.fatlink_fails(*command, "--max-spills=40")
    assert "indirect(int*): spills " in error
    assert "in heavy(int*), through dispatch > middle > heavy" in error


def test_a_broken_budget_leaves_the_last_image_alone(ws, library):
    ws.write("out.elf", "the last one")
    link(ws, library, "--max-registers=1", ok=False)
    assert [path.read_text() for path in ws.path.iterdir()] == ["the last one"]


def test_a_budget_for_one_architecture_wins_there_and_only_there(ws, library):
    link(ws, library, f"--max-registers={library.arch}=255", "--max-registers=1")
    link(ws, library, "--max-registers=sm_75=1")


def test_more_waves_than_the_processor_holds_suggests_a_percentage(ws, library):
    assert "write --min-occupancy=75%" in link(ws, library, "--min-occupancy=75", ok=False)


@pytest.mark.parametrize(
    "budget",
    [
        "--max-stack=1k",
        "--max-spills=",
        "--max-registers=5%",
        "--min-occupancy=101%",
        "--max-stack=-1",
        "--max-stack=hopper=1",
    ],
)
def test_a_malformed_budget_is_an_error(ws, budget):
    error = ws.fatlink_fails("link", "--arch=sm_90", "a.o", "-o", "out.elf", budget)
    assert budget.split("=")[0] in error
