"""Runs clang with the plugin on a file of IR."""

from pathlib import Path

from support.store import plugin_entries

HERE = Path(__file__).parent


def command(hipcxx, source, *options):
    """`options` are the plugin's, without their prefix, or else the compiler's."""
    plugin = plugin_entries(hipcxx)[0]
    words = [
        word
        for option in options
        for word in ([option] if option.startswith("-") else ["-mllvm", f"-fatlink-{option}"])
    ]
    target = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-Wno-override-module"]
    loading = [f"-fplugin={plugin}", f"-fpass-plugin={plugin}"]
    return [hipcxx, *target, *loading, *words, "-S", "-emit-llvm", source, "-o", "out.ll"]
