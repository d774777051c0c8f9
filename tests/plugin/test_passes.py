"""Each file in ir/ names the plugin's options on its first line, and FileCheck judges the result.

At -O0 the plugin's passes run nearly alone.
"""

import pytest

from plugin.plugging import HERE, command
from support import toolchain


@pytest.mark.parametrize("source", sorted((HERE / "ir").glob("*.ll")), ids=lambda path: path.stem)
def test_pass(ws, hipcxx, source):
    options = source.read_text().splitlines()[0].removeprefix("; OPTIONS:").split()
    ws.run(*command(hipcxx, source, *options))
    ws.run(toolchain.llvm_tool("FileCheck"), "--input-file=out.ll", source)
