"""Each comparison of `verify` and `diff --code` can fail, and names what differs."""

import json
from pathlib import Path

import pytest

from support.store import empty_store
from support.toolchain import THOROUGH
from trust.vendors import AMD
from verify import verifying
from verify.verifying import expect_alike, script

SOURCE = """
    #ifdef CHANGE_depfile
    #include "extra.h"
    #endif
    #ifdef CHANGE_messages
    #warning unexpected
    #endif
    #ifdef CHANGE_status
    #error broken
    #endif
    #ifdef CHANGE_kernels
    __global__ void added() {}
    #endif
    __device__ int table[2] = {1, DEVICE_DATA};
    __device__ __attribute__((noinline)) int helper(int x) { return x * FUNCTION; }
    __global__ void calls(int* o) { *o = helper(table[*o]); }
    __global__ void fills(int* o) { *o = INSTRUCTIONS; }
    __global__ void stages(int* o) { __shared__ volatile int all[RESOURCES]; all[*o] = 1; }
    __global__ void spells(const char** o) { *o = LITERAL == 0x1234 ? "one" : "two"; }
    int limit = HOST_DATA;
    int scale(int x) { return x * HOST_CODE; }
"""
NUMBERS = ["DEVICE_DATA", "FUNCTION", "INSTRUCTIONS", "RESOURCES", "LITERAL"]
NUMBERS += ["HOST_DATA", "HOST_CODE"]
# The flag that makes each change, and words of the line that must report it.
CHANGES = {
    "kernels": ("-DCHANGE_kernels", ["added()", "only in fatlink's result"]),
    "instructions": ("-DINSTRUCTIONS=0x1235", ["fills(int*)", "instructions"]),
    "function": ("-DFUNCTION=0x1235", ["(int", "instructions"]),
    "resources": ("-DRESOURCES=0x1238", ["stages(int*)", " -> "]),
    "device data": ("-DDEVICE_DATA=0x1235", ["table", "contents"]),
    "host code": ("-DHOST_CODE=0x1235", ["host", "scale(int)", "instructions"]),
    "host data": ("-DHOST_DATA=0x1235", ["host", "limit", "contents"]),
    "messages": ("-DCHANGE_messages", ["fatlink says", "unexpected"]),
    "depfile": ("-DCHANGE_depfile", ["depfile"]),
    "status": ("-DCHANGE_status", ["exit status"]),
}


def write_source(ws):
    ws.write("extra.h", "")
    ws.write("numbers.h", "".join(f"#ifndef {n}\n#define {n} 0x1234\n#endif\n" for n in NUMBERS))
    ws.write("a.cu", '\n    #include "numbers.h"' + SOURCE)


def two_faced(ws, compiler, flags):
    """A compiler that takes more flags on fatlink's side of the comparison."""
    body = f'exec "{compiler.path}" ${{FATLINK_VERIFYING:+{flags}}} "$@"'
    return compiler.behind(script(ws, f"bin/{compiler.path.name}", body))


def expect_line(said, words):
    __tracebackhide__ = True
    assert any(all(word in line for word in words) for line in said.splitlines()), said


def files_in(ws):
    return {path: path.stat().st_mtime_ns for path in ws.path.rglob("*")}


def test_equal_results_pass_and_the_build_is_not_touched(ws, compiler):
    write_source(ws)
    ws.write("a.o", "an earlier object")
    before = files_in(ws)
    said = expect_alike(ws, *compiler.command, "-MD", "-MF", "a.d", "-c", "a.cu", "-o", "a.o")
    assert f"{4 if compiler.vendor is AMD else 8} kernels" in said, "nvcc adds PTX"
    assert files_in(ws) == before


# The other comparisons are the same code for both vendors, and nvcc is slow to start.
OF_THE_DEVICE = ["kernels", "instructions", "resources", "device data"]
CASES = [("clang", change) for change in CHANGES]
CASES += [("nvcc", change) for change in (CHANGES if THOROUGH else OF_THE_DEVICE)]


@pytest.mark.parametrize(("name", "change"), CASES)
def test_difference_is_named(ws, name, change):
    compiler, (flag, words) = getattr(verifying, name)(), CHANGES[change]
    write_source(ws)
    command = [*two_faced(ws, compiler, flag).command, "-MD", "-c", "a.cu"]
    result = ws.fatlink("verify", *command, ok=False)
    assert result.returncode == 1
    expect_line(result.stdout, words)
    assert "the cache was not at fault" in result.stdout


def test_host_code_that_registers_another_name(ws):
    """Only the host half hears of the flag, so it registers a kernel that the image lacks."""
    ws.write("a.cu", "__global__ void first() {}")
    compiler = two_faced(ws, verifying.clang(), "-Xarch_host -Dfirst=second")
    said = ws.fatlink("verify", *compiler.command, "-c", "a.cu", ok=False).stdout
    expect_line(said, ["first()", "regist", "only in the compiler's result"])


def test_link_that_takes_other_code(ws, compiler):
    ws.write("main.cu", "__global__ void kept() {} int main() {}")
    ws.write("more.cu", "__device__ int added; __global__ void more() { added = 1; }")
    ws.fatlink(*compiler.command, compiler.rdc, "-c", "main.cu", "more.cu")
    is_amd = compiler.vendor is AMD
    link = [compiler.flags[0], compiler.rdc, *["--hip-link"] * is_amd, "main.o", "-o", "app"]
    ws.fatlink("verify", compiler.path, *link)
    said = ws.fatlink("verify", two_faced(ws, compiler, "more.o").path, *link, ok=False).stdout
    for words in ["kernel", "more()"], ["variable", "added"], ["regist", "more()"]:
        expect_line(said, words)
    assert not (ws / "app").exists()


@pytest.mark.parametrize("way_in", ["launcher", "library"])
def test_spoiled_cache_is_found_and_mended(ws, compiler, way_in):
    is_amd = compiler.vendor is AMD
    env = empty_store(ws)
    ws.run("g++", "-shared", "-fPIC", Path(__file__).with_name("bad_memory.cpp"), "-o", "bad.so")
    ws.write("a.cu", "__global__ void fills(int* o) { *o = 0x13572468; }")
    command = [*compiler.command, "-c", "a.cu", "-o", "a.o"]
    verify = ["verify"]
    if way_in == "library":
        target = ["--arch=gfx942", *compiler.flags[1:-1]] if is_amd else ["--arch=sm_90"]
        command = ["build", *target, "a.cu", "-o", "a.o"]
        verify.append("fatlink")
    ws.fatlink(*command, env={**env, "LD_PRELOAD": ws / "bad.so"})
    said = ws.fatlink(*verify, *command, env=env, ok=False).stdout
    expect_line(said, ["fills(int*)", "instructions"])
    assert "the cache was at fault" in said
    assert ws.fatlink(*verify, *command, env=env).stdout.startswith("alike: ")


def test_database(ws):
    write_source(ws)
    right, wrong = verifying.clang(), two_faced(ws, verifying.clang(), "-DINSTRUCTIONS=7")

    def entry(*words):
        arguments = [*map(str, words), "-c", "../a.cu"]
        return {"directory": str(ws / "build"), "file": "../a.cu", "arguments": arguments}

    plain = {"directory": str(ws.path), "file": "b.cpp", "command": "g++ -c b.cpp"}
    entries = [entry("fatlink", *right.command), plain, entry(*wrong.command)]
    ws.write("build/compile_commands.json", json.dumps(entries))
    said = ws.fatlink("verify", "-p", "build", ok=False).stdout
    assert said.endswith("verified 2 of 2 GPU commands: 1 alike, 1 different\n")
    assert all(part in said for part in ("[1/2]", "[2/2]", "fills(int*)"))
    said = ws.fatlink("verify", "-p", "build", "--sample=1").stdout
    assert said.endswith("verified 1 of 2 GPU commands: 1 alike, 0 different\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "CMAKE_EXPORT_COMPILE_COMMANDS"), ("[", "compile_commands.json"), ("[]", "no command")],
)
def test_unusable_database(ws, text, cause):
    if text:
        ws.write("compile_commands.json", text)
    assert cause in ws.fatlink_fails("verify", "-p", ".")


def test_diff_compares_the_code_of_stock_files(ws, compiler):
    write_source(ws)
    builds = {"old": [], "same": ["-DHOST_DATA=1"], "new": ["-DINSTRUCTIONS=0x1235"]}
    builds["text"] = ["-DLITERAL=0"]
    for name, flags in builds.items():
        ws.run(*compiler.command, *flags, "-c", "a.cu", "-o", f"{name}.o")
    ws.fatlink("diff", "old.o", "new.o")
    ws.fatlink("diff", "--code", "old.o", "same.o")
    result = ws.fatlink("diff", "--code", "old.o", "new.o", ok=False)
    assert result.returncode == 1
    expect_line(result.stdout, ["fills(int*)", "instructions"])
    assert "calls(" not in result.stdout
    ws.fatlink("diff", "--code", "old.o", "text.o", ok=False)
