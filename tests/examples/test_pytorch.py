"""examples/pytorch."""

import re
from pathlib import Path

import pytest

from examples import python_packages
from examples.python_packages import ARCHS


@pytest.mark.parametrize("arch", ARCHS)
def test_operators(ws, arch):
    python_packages.install(ws, "pytorch", arch)
    named = set(re.findall(r"'(gated_\w+)'", (ws / "site/gated/operators.py").read_text()))
    assert len(named) == 8
    assert named <= set(
        ws.run("nm", "-D", "--defined-only", "site/gated/libgated.so").stdout.split()
    )

    python_packages.needs_torch_on(arch)
    checks = Path(__file__).with_name("check_operators.py").read_text()
    assert python_packages.run(ws, checks) == "ok swiglu\nok geglu\n"
