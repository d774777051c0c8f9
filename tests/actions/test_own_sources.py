"""No cache outlives a change to the code of fatlink that shaped its results."""

import re
import shutil

from launcher.launching import logged, logging
from support import toolchain
from support.store import empty_store
from verify.verifying import script

SCRIPT = toolchain.ROOT / "cmake/build/SourceDigests.cmake"


def test_a_change_to_fatlink_changes_the_keys_that_it_can_affect(ws):
    def digests(edited=None):
        shutil.copytree(toolchain.ROOT / "src", ws / "src", dirs_exist_ok=True)
        if edited:
            with (ws / "src" / edited).open("a") as file:
                file.write("\n")
        ws.run("cmake", f"-DSOURCES={ws / 'src'}", "-DOUTPUT=digests.cpp", "-P", SCRIPT)
        lines = (ws / "digests.cpp").read_text().splitlines()
        return dict(line.split('"')[1::2] for line in lines if line.startswith('{"'))

    plain = digests()
    assert set(plain) == {"amdgpu", "nvidia"}
    for edited, affected in {
        "amdgpu/compile/merge.cpp": {"amdgpu"},
        "amdgpu/plugin/cut.h": {"amdgpu"},
        "nvidia/compile/line_markers.cpp": {"nvidia"},
        "elf/writer.cpp": {"amdgpu", "nvidia"},
        "inspect/tables.cpp": set(),
    }.items():
        assert {
            name for name, digest in digests(edited).items() if digest != plain[name]
        } == affected


def test_another_build_of_fatlink_takes_no_result_of_this_one(ws, compiler):
    """The copy stands for a build of edited sources: it differs in its digests alone."""
    ws.run("cmake", f"-DSOURCES={toolchain.ROOT}/src", "-DOUTPUT=digests.cpp", "-P", SCRIPT)
    program = toolchain.FATLINK.read_bytes()
    for digest in re.findall(rb"[0-9a-f]{64}", (ws / "digests.cpp").read_bytes()):
        assert digest in program
        program = program.replace(digest, digest[::-1])
    other = script(ws, "bin/fatlink", "")
    other.write_bytes(program)
    (ws / "share").symlink_to(toolchain.PREFIX / "share")

    ws.write("a.cu", "__global__ void k() {}")
    env = empty_store(ws) | logging(ws)
    for fatlink in (toolchain.FATLINK, other):
        ws.run(fatlink, *compiler.command, "-c", "a.cu", env=env)
    assert logged(ws) == ["compiled", "compiled"]
