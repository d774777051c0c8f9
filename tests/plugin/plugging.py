"""Runs clang with the plugin on a file of IR."""

import functools
import re
import tempfile
from pathlib import Path

from support.workspace import Workspace

HERE = Path(__file__).parent


@functools.cache
def plugin_of(compiler):
    with tempfile.TemporaryDirectory() as directory:
        ws = Workspace(Path(directory))
        ws.write("empty.cu", "")
        command = ["compile", f"--compiler={compiler}", "--arch=gfx942", "-nogpuinc", "-nogpulib"]
        said = ws.fatlink(*command, "-v", "empty.cu", "-o", "empty.o", env={"FATLINK_RECOMPILE": 1})
    return Path(re.search(r"-fpass-plugin=([^\s']+)", said.stderr)[1])


def command(hipcxx, source, *options):
    """`options` are the plugin's, without their prefix, or else the compiler's."""
    plugin = plugin_of(hipcxx)
    words = [
        word
        for option in options
        for word in ([option] if option.startswith("-") else ["-mllvm", f"-fatlink-{option}"])
    ]
    target = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-Wno-override-module"]
    loading = [f"-fplugin={plugin}", f"-fpass-plugin={plugin}"]
    return [hipcxx, *target, *loading, *words, "-S", "-emit-llvm", source, "-o", "out.ll"]
