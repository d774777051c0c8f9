"""A build does what a change calls for, and no more."""

LIBRARY = """
    fatlink_add_library(k SOURCES entry.cu DEVICE_SOURCES f.cu ARCHS gfx942 gfx1100)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE k)
    """
LINKS = ["link gfx1100", "link gfx942"]
AFTER_LINKS = ["bundle", "c++", "embed"]


def test_each_edit_rebuilds_what_reads_it(ws, each_generator, kernel):
    project = each_generator
    ws.write("main.cpp", "int main() {}")
    ws.write("f.h", "#define VALUE 1")
    ws.write("f.cu", '#include "f.h"\n__device__ int f() { return VALUE; }')
    kernel("entry.cu", "__device__ int f();", "*p = f();")
    project.make(LIBRARY)
    assert project.steps() == []

    of_f = ["gfx1100 f.cu", "gfx942 f.cu"]
    ws.write("f.h", "#define VALUE 2")
    assert project.steps() == sorted(of_f + LINKS + AFTER_LINKS)
    ws.write("f.cu", "__device__ int f() { return 3; }")
    (ws / "f.h").unlink()
    assert project.steps() == sorted(of_f + LINKS + AFTER_LINKS)

    ws.write("f.cu", "__device__ int f() { return 1 + 2 * 1; }")
    assert project.steps() == sorted(of_f + LINKS)
    assert project.steps() == []

    project.configure()
    assert [step for step in project.steps() if not step.startswith("link")] == []


def test_a_removed_source_leaves_the_image(each_generator, kernel):
    kernel("a.cu")
    kernel("b.cu")
    each_generator.make("fatlink_add_library(k SOURCES a.cu b.cu)")
    each_generator.describe("fatlink_add_library(k SOURCES a.cu)").build()
    assert each_generator.kernels() == {"a"}


def test_a_failed_link_fails_again_until_it_is_mended(ws, each_generator, kernel):
    kernel("a.cu", "__device__ int absent(int);", "*p = absent(1);")
    each_generator.describe("fatlink_add_library(k SOURCES a.cu)").configure()
    for _ in range(2):
        result = each_generator.build(ok=False)
        assert "absent(int)" in result.stdout + result.stderr
    assert not (ws / "build/libk.a").exists()
    kernel("a.cu")
    each_generator.build()
    assert each_generator.kernels() == {"a"}


def test_no_step_reads_a_generated_file_early(ws, each_generator, kernel):
    headers = ["listed.h", "added.h", "by_target.h", "inherited.h"]
    kernel("a.cu", "".join(f'#include "{name}"\n' for name in headers))
    kernel("made.in")
    each_generator.describe("""
        foreach(name listed added by_target inherited)
          add_custom_command(OUTPUT ${name}.h COMMAND sleep 0.5 COMMAND touch ${name}.h)
        endforeach()
        add_custom_command(OUTPUT made.cu
          COMMAND sleep 0.5 COMMAND cp ${PROJECT_SOURCE_DIR}/made.in made.cu)
        fatlink_add_library(k SOURCES a.cu listed.h DEVICE_SOURCES made.cu)
        target_sources(k PRIVATE added.h)
        add_custom_target(by_target DEPENDS by_target.h)
        add_dependencies(k by_target)

        add_custom_target(inherited DEPENDS inherited.h)
        add_library(headers INTERFACE)
        add_dependencies(headers inherited)
        target_include_directories(headers INTERFACE ${PROJECT_BINARY_DIR})
        target_link_libraries(k PRIVATE headers)
        """).configure()
    each_generator.build(jobs=32)
    assert each_generator.kernels() == {"a", "made"}


def test_ninja_compiles_a_program_without_waiting_for_device_code(ws, project):
    ws.write("main.cpp", "int main() {}")
    ws.write("entry.cu", "#error")
    ws.write("f.cu", "#error")
    project.describe(LIBRARY).configure()
    project.build("CMakeFiles/app.dir/main.cpp.o")
    assert (ws / "build/CMakeFiles/app.dir/main.cpp.o").exists()


def test_the_source_that_was_slowest_starts_first(ws, project, kernel):
    kernel("quick.cu")
    kernel("slow.cu", "constexpr int f(int n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); }\n"
           "static_assert(f(23) + f(24));")  # fmt: skip
    project.make("fatlink_add_library(k DEVICE_SOURCES quick.cu slow.cu)")
    project.configure()
    project.build("clean")
    output = project.build(jobs=1).stdout
    assert output.index("slow.cu") < output.index("quick.cu")
