"""The arguments of fatlink_add_library."""

import re

import pytest

from support import toolchain


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("STATIK SOURCES a.cu", "unknown argument 'STATIK'"),
        ("SOURCES a.cu MAX_THREAD 256", "unknown argument 'MAX_THREAD'"),
        ("STATIC SHARED SOURCES a.cu", "cannot be STATIC and SHARED"),
        ("SHARED RELOCATABLE SOURCES a.cu", "cannot be SHARED and RELOCATABLE"),
        ("RELOCATABLE SOURCES a.cu MAX_STACK 0", "has no image, so MAX_STACK does not apply"),
        ("SOURCES a.cu STANDALONE_SOURCES a.cu", "a.cu is given twice"),
        ("SOURCES a.cu MAX_THREADS", "MAX_THREADS needs a value"),
        ("SOURCES a.cu MAX_THREADS 2048", "a number from 1 to 1024, not '2048'"),
        ("SOURCES a.cu MAX_JOBS many", "MAX_JOBS takes a positive number"),
        ("SOURCES a.cu MAX_REGISTERS lots", "lots"),
        ("SPEC s.py MANIFEST m.txt", "SPEC or MANIFEST, not both"),
        ("MANIFEST missing.txt", "missing.txt: No such file"),
        ("SOURCES missing.cu", "Cannot find source file"),
        ("SOURCES $<1:a.cu>", "cannot be named by a generator expression"),
        ("STATIC", "it has no source"),
        ("SOURCES a.cu ARCHS gfx942 sm_90", "one vendor per library"),
        ("SOURCES a.cu ARCHS gfx9999", "gfx9999"),
        ("SOURCES a.cu COMPILER g++", "is not a HIP compiler"),
    ],
)
def test_a_bad_call_stops_the_configure_step(project, kernel, arguments, error):
    kernel("a.cu")
    assert error in project.refusal(f"fatlink_add_library(k {arguments})")


def test_no_architecture_is_an_error_that_names_the_variable(project):
    error = project.refusal("fatlink_add_library(k SOURCES a.cu)", "-DGPU_TARGETS=")
    assert "no architecture given" in error
    assert "-DGPU_TARGETS=" in error


def test_architectures_default_to_the_language_s_and_may_share_a_processor(project, kernel):
    kernel("a.cu")
    archs = "-DCMAKE_HIP_ARCHITECTURES=gfx90a:xnack-;GFX90A:xnack+"
    project.make("fatlink_add_library(k SOURCES a.cu)", "-DGPU_TARGETS=", archs)
    assert project.image(arch="gfx90a_xnack_on").target == "gfx90a:xnack+"
    assert project.image(arch="gfx90a_xnack_off").target == "gfx90a:xnack-"


def test_every_type_of_library_links_into_a_program(ws, project, kernel):
    for kind in ("static", "shared", "module", "object"):
        kernel(f"in_{kind}.cu", f"int of_{kind}() {{ return 1; }}")
    ws.write("main.cpp", "int of_static(), of_shared(), of_object();\n"
             "int main() { return of_static() + of_shared() + of_object() - 3; }")  # fmt: skip
    project.make("""
        fatlink_add_library(a STATIC SOURCES in_static.cu)
        fatlink_add_library(b SHARED SOURCES in_shared.cu)
        fatlink_add_library(c MODULE SOURCES in_module.cu)
        fatlink_add_library(d OBJECT SOURCES in_object.cu)
        add_library(joined SHARED $<TARGET_OBJECTS:d>)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE a b d)
        """)
    ws.run("build/app")
    for file, name in {"app": "static", "libb.so": "shared", "libc.so": "module"}.items():
        assert f"in_{name}.kd".encode() in (ws / "build" / file).read_bytes()
    assert b"in_object.kd" in (ws / "build/libjoined.so").read_bytes()


def test_an_excluded_library_is_built_only_when_asked_for(project, kernel):
    kernel("a.cu")
    project.describe("fatlink_add_library(k EXCLUDE_FROM_ALL SOURCES a.cu)").configure()
    assert project.steps() == []
    assert "gfx942 a.cu" in project.steps("k")


def test_compress_and_max_threads_reach_their_steps(ws, project):
    ws.write("f.cu", "__device__ int f(int x) { return x; }")
    project.make("fatlink_add_library(k DEVICE_SOURCES f.cu COMPRESS MAX_THREADS 256)")
    project.build("device_ir")
    assert (ws / "build/k.fatlink/k.fatbin").read_bytes().startswith(b"CCOB")
    assert '"1,256"' in (ws / "build/device_ir/k/gfx942/f.ll").read_text()


def test_a_budget_fails_the_link_and_changing_it_compiles_nothing(project, kernel):
    kernel("a.cu", body='asm volatile("" ::: "v40");')
    project.describe("fatlink_add_library(k SOURCES a.cu MAX_REGISTERS 64)").configure()
    project.build()
    project.describe("fatlink_add_library(k SOURCES a.cu MAX_REGISTERS 64 gfx942=32)")
    output = project.build(ok=False).stdout
    assert "--max-registers" in output
    assert "a.cu.o" not in output


@pytest.mark.parametrize("way", ["LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"])
def test_a_launcher_wraps_both_halves(ws, project, kernel, way, monkeypatch):
    monkeypatch.setenv("FATLINK_CACHE_DIR", str(ws / "cache"))
    kernel("a.cu")
    ws.write("wrap.sh", f'echo "$*" >>"{ws.path}/log"; shift; exec "$@"')
    words = f'sh "{ws.path}/wrap.sh" "two words"'
    call = f"fatlink_add_library(k SOURCES a.cu {'LAUNCHER ' + words if way == 'LAUNCHER' else ''})"
    project.make(f"set({way} {words})\n{call}")
    launched = (ws / "log").read_text().splitlines()
    assert len(launched) >= 2
    assert all(line.startswith(f"two words {toolchain.hipcxx()}") for line in launched)


def test_max_jobs_keeps_compiles_from_overlapping(ws, each_generator, kernel):
    kernel("a.cu")
    kernel("b.cu")
    busy = ws / "busy"
    ws.write("alone.sh", f'mkdir "{busy}" && sleep 0.2 && "$@" && rmdir "{busy}"')
    each_generator.describe(f"""
        fatlink_add_library(k DEVICE_SOURCES a.cu b.cu ARCHS gfx942 gfx1100 MAX_JOBS 1
          LAUNCHER sh {ws / "alone.sh"})
        """).configure()
    each_generator.build(jobs=4)
    assert each_generator.kernels() == {"a", "b"}


def test_the_compiler_outlives_the_environment_that_chose_it(project, kernel, hipcxx):
    kernel("a.cu")
    project.describe("fatlink_add_library(k SOURCES a.cu)").configure(env={"HIPCXX": hipcxx})
    assert str(hipcxx) in project.configure(env={"HIPCXX": "gone"}).stdout
    project.build(env={"HIPCXX": "gone"})
    major = re.search(r"version (\d+)", project.ws.run(hipcxx, "--version").stdout)[1]
    assert f"clang version {major}".encode() in project.image().data
