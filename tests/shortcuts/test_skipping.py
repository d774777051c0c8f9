"""A source is skipped if its header changes only where it does not reach, and never otherwise."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from shortcuts.skipping import SKIPPED, Project
from support.store import empty_store
from verify import verifying

HEADER = """
struct Range { int* first; int* last; };
int pick(long);
template <class T> __device__ T twice(T t) { return t + t; }
"""
KERNEL = "__global__ void k(int* p) { *p = twice(*p); }\n"
UNREACHED = """
extern "C" void new_function(struct Range* range, int n);
struct NewStruct { Range range; unsigned flags[4] = {0}; };
template <class T> __global__ void new_kernel(T* p) { *p = twice(*p); }
using NewAlias = NewStruct*;
"""


@pytest.fixture(params=[verifying.clang, verifying.nvcc], ids=["amd", "nvidia"])
def compiler(request):
    return request.param()


def test_one_source_vouches_for_declarations_that_come_or_go(ws, compiler):
    project = Project(ws, compiler, KERNEL, KERNEL + "int host() { return pick(1); }\n")
    project.build(HEADER)
    assert project.build(HEADER + UNREACHED) == ["compiled", "skipped"]
    verifying.expect_alike(ws, *project.command("second"), env=project.env)
    if compiler.is_amd:
        assert project.build(HEADER + UNREACHED.replace("using", "// using")) == [
            "compiled",
            "skipped",
        ]
    ws.write("shared.h", HEADER + "void bad(Unknown*);\n")
    assert project.compile("first") == "failed"


# The header before and after, and the end of the second source.
SEEN = {
    "a better overload": ("", "int pick(int);", "int f() { return pick(1); }"),
    "a function that the language looks up": (
        "template <class T> int* begin(T&); template <class T> int* end(T&);",
        "template <class T> int* begin(T&); template <class T> int* end(T&); int* end(Range&);",
        "int f(Range r) { for (int i : r) return i; return 0; }",
    ),
    "a variable that looks like a prototype": (
        "struct A { A(int); }; constexpr int n = 1;",
        "struct A { A(int); }; constexpr int n = 1; A a(n * n);",
        "",
    ),
    "a variable whose argument has a template's comma": (
        "struct A { A(int); }; template <class, class> int n();",
        "struct A { A(int); }; template <class, class> int n(); A a(n<A, int>());",
        "",
    ),
    "an explicit instantiation": (
        "template <class T> void f(T) {}",
        "template <class T> void f(T) {} template void f(int);",
        "",
    ),
    "an early instance of a class": (
        "template <class T> struct Traits {};",
        "template <class T> struct Traits {}; struct New { Traits<int> early; };",
        "template <> struct Traits<int> {};",
    ),
    "a kernel behind a deduced type": (
        "template <int> __global__ void k() {} template <int N> auto get() { return k<N>; }",
        "template <int> __global__ void k() {} template <int N> auto get() { return k<N>; }"
        " using New = decltype(get<1>());",
        "",
    ),
    "a prototype that declares a struct": ("void f(struct S*);", "", "S* pointer;"),
    "a type that only a prototype needs": ("struct S; void f(S*);", "void f(S*);", ""),
    "a name that the source declares too": ("", "void clash(int);", "int clash;"),
    "a warning": (
        "[[deprecated]] typedef int Old;",
        "[[deprecated]] typedef int Old; Old f();",
        "",
    ),
    "the last use of something static": (
        "static int f() { return 1; } template <class T> int g() { return f(); }",
        "static int f() { return 1; }",
        "",
    ),
    "a macro in a pragma": (
        "#define N 2",
        "#define N 4",
        "__global__ void loop(int* p) {\n#pragma unroll N\nfor (int i = 1; i < *p; ++i) ++p[i]; }",
    ),
    "the line of a position's reader": (
        "int line(int n = __builtin_LINE());\ninline int f() { return line(); }",
        "int line(int n = __builtin_LINE());\n\ninline int f() { return line(); }",
        "int g() { return f(); }",
    ),
    "the line in a lambda's name": (
        "template <class T> const char* name(T) { return __PRETTY_FUNCTION__; }\n"
        "inline const char* f() { return name([] {}); }",
        "template <class T> const char* name(T) { return __PRETTY_FUNCTION__; }\n\n"
        "inline const char* f() { return name([] {}); }",
        "const char* g() { return f(); }",
    ),
    "a macro that hides a warning": (
        "#define SAME(a, b) a == b\ninline bool f(int x) { return SAME(x, x); }",
        "#define SAME(a, b) a == b\ninline bool f(int x) { return x == x; }",
        "",
    ),
}


@pytest.mark.parametrize("case", SEEN)
def test_what_a_source_can_see_is_not_skipped(ws, case):
    before, after, use = SEEN[case]
    project = Project(ws, verifying.clang(), "", use + "\n", ["-Wall"])
    assert project.build(f"{HEADER}{before}\n")[1] == "compiled"
    assert project.build(f"{HEADER}{after}\n")[1] != "skipped"


def test_a_warning_elsewhere_is_repeated_and_the_switch_turns_it_off(ws):
    project = Project(ws, verifying.clang(), KERNEL, "void f() { int idle; }\n", ["-Wall"])
    project.build(HEADER)
    assert project.build(HEADER + UNREACHED) == ["compiled", "skipped"]
    project.env["FATLINK_NO_SKIP"] = 1
    assert project.build(HEADER + "// A comment.\n") == ["compiled", "compiled"]


def test_compiles_at_once_wait_for_one_voucher(ws):
    project = Project(ws, verifying.clang(), KERNEL, KERNEL)
    project.build(HEADER)
    ws.write("shared.h", HEADER + UNREACHED)
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(project.compile, ["first", "second"])) == ["compiled", "skipped"]


def test_debug_information_gets_the_new_checksum_and_moved_lines_are_compiled(ws, hipcxx):
    project = Project(ws, verifying.clang(hipcxx), KERNEL, KERNEL, ["-g"])
    project.build(HEADER)
    assert project.build(HEADER + "// A comment.\n") == ["skipped", "skipped"]
    ws.write("shared.h", "// A comment.\n" + HEADER)
    assert project.compile("first") == "compiled"


def test_a_light_source_with_precompiled_includes_runs_no_preprocessor_of_its_own(ws):
    ws.write("shared.h", '#include "portable.h"\n' + HEADER)
    for n in range(6):
        ws.write(
            f"s{n}.cu", f'#include "shared.h"\n__device__ int f{n}() {{ return twice({n}); }}\n'
        )
    sources = [f"--device-source=s{n}.cu" for n in range(6)]
    command = [*verifying.clang().vendor.step("build"), "-j1", "-v", *sources, "-o", "k.o"]
    said = ws.fatlink(*command, "--build-dir=work", env=empty_store(ws)).stderr
    # The first source finds no other to share the header with.
    assert said.split().count("-dD") == 1


def test_a_librarys_halves_are_skipped(ws, compiler):
    debug = ["-g"] if compiler.is_amd else []
    command = [*compiler.vendor.step("build"), *debug, "-j1", "first.cu", "-o", "k.o"]
    ws.write("first.cu", '#include "portable.h"\n#include "shared.h"\n' + KERNEL)
    env = empty_store(ws)
    ws.write("shared.h", HEADER)
    ws.fatlink(*command, "--build-dir=work", env=env)
    ws.write("shared.h", HEADER + "#define UNUSED 1\n")
    said = ws.fatlink(*command, "--build-dir=work", "-v", env=env).stderr
    assert said.count(SKIPPED) == 2
    kept = (ws / "k.o").read_bytes()
    ws.run("rm", "-r", "work")
    ws.fatlink(*command, "--build-dir=work", env=empty_store(ws))
    assert (ws / "k.o").read_bytes() == kept
