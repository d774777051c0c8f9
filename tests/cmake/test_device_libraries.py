"""Device code from other libraries."""

import re

import pytest

from support import toolchain

CALLS_F = ("__device__ int f();", "*p = f();")


def test_two_libraries_use_a_third_s_functions(ws, each_generator, kernel):
    project = each_generator
    kernel("left.cu", *CALLS_F)
    kernel("right.cu", *CALLS_F)
    kernel("unrelated.cu")
    ws.write("f.cu", "__device__ int g();\n__device__ int f() { return g(); }")
    ws.write("g.cu", "__device__ int g() { return 1; }")
    ws.write("main.cpp", 'extern "C" void left(), right();\nint main() { return left == right; }')
    ws.write(
        "later/CMakeLists.txt",
        """
        fatlink_add_library(common SHARED DEVICE_SOURCES ../f.cu ../unrelated.cu)
        fatlink_add_library(base DEVICE_SOURCES ../g.cu)
        target_link_libraries(common PRIVATE base)
        add_library(my::common ALIAS common)
        """,
    )
    project.make("""
        fatlink_add_library(left SOURCES left.cu)
        fatlink_add_library(right SOURCES right.cu)
        target_link_libraries(left PRIVATE my::common)
        target_link_libraries(right PRIVATE "$<$<BOOL:ON>:m;common>")
        add_subdirectory(later)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE left right)
        """)
    assert (project.kernels("left"), project.kernels("right")) == ({"left"}, {"right"})

    before = project.image("left").data
    ws.write("g.cu", "__device__ int g() { return 2; }")
    assert [step for step in project.steps() if step.endswith(".cu")] == ["gfx942 g.cu"]
    assert project.image("left").data != before


@pytest.mark.parametrize("kind", ["STATIC", "SHARED", "RELOCATABLE"])
def test_a_variable_in_two_images_is_named(ws, each_generator, kernel, kind):
    ws.write("core.cu", "__device__ int mode;\n__device__ int f() { return mode; }")
    kernel("left.cu", *CALLS_F)
    kernel("right.cu", *CALLS_F)
    text = f"""
        fatlink_add_library(core {kind} SOURCES core.cu)
        fatlink_add_library(left SOURCES left.cu ALLOWED)
        fatlink_add_library(right SOURCES right.cu ALLOWED)
        target_link_libraries(left PRIVATE core)
        target_link_libraries(right PRIVATE left)
        """
    built = each_generator.make(text.replace(" ALLOWED", ""), ok=False)
    owners = re.findall(r"variable mode has one copy .*/(\w+)\.o", built.stdout + built.stderr)
    # The build stops at the first library that has a second copy.
    assert set(owners) == ({"left"} if kind == "RELOCATABLE" else {"core"})
    assert "RELOCATABLE so that" in built.stdout + built.stderr
    each_generator.make(text.replace("ALLOWED", "ALLOW_COPIES mode"))


def test_a_library_whose_condition_is_false_is_not_linked(ws, project, kernel):
    kernel("a.cu", *CALLS_F)
    ws.write("f.cu", "__device__ int f() { return 1; }")
    project.describe("""
        fatlink_add_library(f DEVICE_SOURCES f.cu)
        fatlink_add_library(k DEVICE_SOURCES a.cu)
        target_link_libraries(k PRIVATE $<$<CONFIG:Debug>:f>)
        """).configure()
    assert "undefined" in project.build(ok=False).stdout


def test_two_libraries_may_use_each_other(ws, each_generator, kernel):
    kernel("a.cu", "__device__ int f();\n__device__ int g() { return 1; }", "*p = f();")
    kernel("b.cu", "__device__ int g();\n__device__ int f() { return 2; }", "*p = g();")
    each_generator.make("""
        fatlink_add_library(a SOURCES a.cu)
        fatlink_add_library(b SOURCES b.cu)
        target_link_libraries(a PUBLIC b)
        target_link_libraries(b PUBLIC a)
        """)
    assert "a" in each_generator.kernels("a")
    assert "b" in each_generator.kernels("b")


def test_bitcode_may_be_absent_where_nothing_needs_it(ws, project, kernel):
    ws.write("f.c", "int f(void) { return 1; }")
    target = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]
    ws.run(toolchain.hipcxx(), "-x", "c", *target, "-emit-llvm", "-c", "f.c", "-o", "f-gfx942.bc")
    declaration = 'extern "C" __device__ int f();'
    kernel("a.cu", declaration, "\n#ifdef __gfx942__\n*p = f();\n#endif\n")
    project.describe("""
        fatlink_add_library(k SOURCES a.cu ARCHS gfx942:xnack- gfx1100 DEVICE_LIBRARIES f-{arch}.bc)
        """)
    assert "gfx1100 is linked without" in project.configure().stdout
    project.build()

    kernel("a.cu", declaration, "*p = f();")
    assert "undefined" in project.build(ok=False).stdout


def test_link_options_reach_only_the_link(project, kernel):
    kernel("a.cu", body='asm volatile("" ::: "v40");')
    project.describe("""
        fatlink_add_library(k SOURCES a.cu DEVICE_LINK_OPTIONS $<1:--max-registers=8>)
        """).configure()
    project.build("k.gfx942")
    assert "--max-registers" in project.build(ok=False).stdout
