"""Direct hits: when they happen, and that they are what a compile would give."""

import os

import pytest

from caches.checkouts import SOURCE, checkouts, programs_run
from support import toolchain
from support.store import empty_store
from verify.verifying import clang, expect_alike, nvcc, script


def test_another_checkout_and_output_run_no_program(ws, compiler):
    toolchain.find_program("strace", "strace")
    warns = SOURCE + "__global__ void third() { int unused; }\n#warning careful\n"
    one, two = checkouts(ws, compiler, "one", "deeper/and-longer", source=warns)
    assert not one.compile("-MD", "-MP")

    command = two.command("-c", "-MD", "-MP", output="other.o")
    stock = two.run(*command).stderr, (two / "other.d").read_text()
    (two / "other.d").unlink()
    assert (two.fatlink(*command, env=two.env).stderr, (two / "other.d").read_text()) == stock
    assert two.counts()["kernels_reused"] == 3
    two.expect_fresh("-MD", "-MP", output="other.o")
    expect_alike(two, *command, env=two.env)
    if "Seccomp_filters" not in (ws / "/proc/self/status").read_text():
        pytest.skip("needs a kernel that reports system calls")
    assert programs_run(two, toolchain.FATLINK, *command, env=two.env) == ["fatlink"]


def test_each_clang_gets_its_own_depfile_and_code(ws, hipcxx):
    (one,) = checkouts(ws, clang(hipcxx), "one")
    for flags in (["-MMD", "-MF", "deps", "-MT", "x" * 70, "-MQ", "a$b"], ["-MD", "-MF", "deps"]):
        assert not one.compile(*flags)
        assert one.compile(*flags, output="b.o")
        kept = (one / "deps").read_text()
        one.run(*one.command("-c", *flags, output="b.o"))
        assert (one / "deps").read_text() == kept
    expect_alike(one, *one.command("-c", *flags), env=one.env)


def test_a_header_that_appears_is_noticed(ws, compiler):
    source = """
        #define NAME "named.h"
        #include NAME
        #include "value.h"
        #if __has_include(<extra/optional.h>)
        #define EXTRA 100
        #else
        #define EXTRA 0
        #endif
        __global__ void k(int* out) { *out = VALUE + NAMED + EXTRA; }
        """
    (one,) = checkouts(ws, compiler, "one", source=source)
    one.files.write("include/named.h", "#define NAMED 0")
    one.compile()
    objects = [(one / "a.o").read_bytes()]
    for name, text in {
        "early/value.h": "#define VALUE 2",
        "src/value.h": "#define VALUE 3",
        "src/named.h": "#define NAMED 10",
        "include/extra/optional.h": "",
    }.items():
        assert one.compile()
        one.files.write(name, text)
        assert not one.compile(), name
        objects.append((one / "a.o").read_bytes())
    assert len(set(objects)) == 5
    one.expect_fresh()

    (one.root / "include/extra/optional.h").unlink()
    assert one.compile()
    assert (one / "a.o").read_bytes() == objects[-2]


def test_an_edit_that_keeps_the_time_and_the_size_is_noticed(ws):
    (one,) = checkouts(ws, clang(), "one")
    one.compile()
    header = one.root / "include/value.h"
    before = header.stat()
    header.write_text("#define VALUE 7\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not one.compile()
    one.expect_fresh()


def test_the_kind_of_an_include_flag_counts(ws):
    (one,) = checkouts(ws, clang(), "one", source="#include <own.h>\n")
    directory = one.files.write("own/own.h", "").parent
    one.compile("-isystem", directory)
    assert "not found" in one.fatlink_fails(*one.command("-c", "-iquote", directory), env=one.env)


def test_verify_checks_the_entry_that_the_build_takes(ws):
    (one,) = checkouts(ws, clang(), "one")
    command = [*one.compiler.command, "-o", "a b.o", "-I../include", "-MD", "-c", "../src/a.cu"]
    one.fatlink(*command, env=one.env)
    before = one.counts()["entries"]
    expect_alike(one, *command, env=one.env)
    assert one.counts()["entries"] == before


def test_nvcc_s_own_host_compiler_counts_and_not_that_of_cmake(ws):
    (one,) = checkouts(ws, nvcc(), "one")
    env = {"CUDAHOSTCXX": "g++", "PATH": f"{ws / 'bin'}:{os.environ['PATH']}"}
    assert [one.compile(env=env) for _ in range(2)] == [False, True]
    script(ws, "bin/gcc", f'exec {toolchain.find_program("gcc", "gcc")} -Dsecond=other "$@"')
    assert not one.compile(env=env)
    assert b"_Z5other" in (one / "a.o").read_bytes()


def test_hipcc_gets_direct_hits(ws):
    hipcc = toolchain.find_program(os.environ.get("FATLINK_TEST_HIPCC"), "hipcc")
    (one,) = checkouts(ws, clang(hipcc), "one")
    rocm = toolchain.hipcxx(toolchain.hip_versions()[-1]).parents[1]
    env = {"HIP_PLATFORM": "amd", "ROCM_PATH": rocm, "HIP_CLANG_PATH": rocm / "llvm/bin"}
    assert [one.compile(env=env) for _ in range(2)] == [False, True]
    assert not one.compile(env=env | {"HIPCC_COMPILE_FLAGS_APPEND": "-Dsecond=other"})
    assert b"_Z5other" in (one / "a.o").read_bytes()


def test_a_copy_in_the_place_of_a_link_is_noticed(ws):
    source = (
        '#include "once.h"\n#include "again.h"\n__global__ void k(int* o) { *o = __COUNTER__; }'
    )
    one, two = checkouts(ws, clang(), "one", "two", source=source)
    text = "#pragma once\n#if __COUNTER__\n#endif\n"
    (one.root / "include/again.h").symlink_to(one.files.write("include/once.h", text))
    for name in ("once.h", "again.h"):
        two.files.write(f"include/{name}", text)
    one.compile()
    assert not two.compile()
    two.expect_fresh()


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("const char* today = __DATE__;", []),
        ("const char* today = TODAY;", ["-Wp,-DTODAY=__TIME__"]),
        ("#define QUOTE(x) #x\n#if __has_include(QUOTE(x.h))\n#endif", []),
        ("", ["-imacros", "value.h"]),
        ('asm(".incbin \\"../include/value.h\\"");', []),
    ],
    ids=["date", "time in a flag", "computed operand", "imacros", "incbin"],
)
def test_what_cannot_be_known_is_preprocessed(ws, text, flags):
    (one,) = checkouts(ws, clang(), "one", source=f"{SOURCE}\n{text}\n")
    assert [one.compile(*flags) for _ in range(2)] == [False, False]


def test_the_date_follows_source_date_epoch(ws, compiler):
    (one,) = checkouts(ws, compiler, "one", source=SOURCE + "const char* today = __DATE__;")
    for epoch, date in ((0, b"Jan  1 1970"), (86400, b"Jan  2 1970")):
        one.compile(env={"SOURCE_DATE_EPOCH": epoch})
        assert date in (one / "a.o").read_bytes()


@pytest.mark.parametrize(
    ("make", "text", "flags"),
    [
        (clang, "int size = sizeof(__FILE__);", []),
        (clang, "int size = sizeof(HERE);", ["-DHERE=__FILE__"]),
        (clang, "#define CAT(a, b) a##b\nconst char* file = CAT(__FI, LE__);", []),
        (clang, "", ["-g"]),
        (clang, "", ["-fgpu-rdc"]),
        (nvcc, "#include <cassert>\n__global__ void k(int x) { assert(x); }", []),
        (nvcc, "", ["-lineinfo"]),
        (nvcc, "", ["-g"]),
        (nvcc, "", ["-rdc=true"]),
        (nvcc, "namespace { __global__ void k() {} }\nvoid run() { k<<<1, 1>>>(); }", []),
    ],
)
def test_a_result_that_holds_a_path_serves_only_its_checkout(ws, make, text, flags):
    one, two = checkouts(ws, make(), "one", "another", source=f"{SOURCE}\n{text}\n")
    assert [each.compile(*flags) for each in (one, two, one, two)] == [False, False, True, True]
    two.expect_fresh(*flags)


def test_objects_of_one_source_link_together_and_keep_their_types_apart(ws, compiler):
    source = """
        #include <typeinfo>
        extern const std::type_info* types[];
        extern int count;
        namespace { struct Own {}; }
        static bool isAdded = (types[count++] = &typeid(Own));
        """
    main = """
        #include <typeinfo>
        const std::type_info* types[2];
        int count;
        int main() { return count != 2 || (COMPARES && *types[0] == *types[1]); }
        """.replace("COMPARES", str(int(not compiler.is_amd)))  # clang gives both one name.
    (one,) = checkouts(ws, compiler, "one", source=source)
    assert [one.compile(output=name) for name in ("a.o", "b.o")] == [False, True]
    one.expect_fresh(output="b.o")
    one.run(one.link_program(compiler.vendor.arch, one.write("main.cpp", main), "a.o", "b.o"))


def test_relocatable_objects_of_one_source_get_different_ids(ws, compiler):
    source = "static __device__ int v; static __global__ void k() { ++v; } static auto p = k;"
    (one,) = checkouts(ws, compiler, "one", source=source)
    assert [one.compile(compiler.rdc, output=name) for name in "aba"] == [False, False, True]
    assert (one / "a").read_bytes() != (one / "b").read_bytes()


def test_a_header_that_is_written_during_the_compile_leaves_no_direct_hit(ws):
    """The bundler runs after the front ends have read the header."""
    (one,) = checkouts(ws, clang(), "one")
    real = ws.run(one.compiler.path, "-print-prog-name=clang-offload-bundler").stdout.strip()
    header = one.root / "include/value.h"
    edit = f'[ -e {ws.path}/done ] || echo "#define VALUE 5" >{header}; touch {ws.path}/done'
    script(ws, "tools/clang-offload-bundler", f'{edit}\nexec {real} "$@"')
    assert [one.compile(f"-B{ws.path}/tools") for _ in range(3)] == [False, False, True]
    assert (ws / "done").exists()
    one.expect_fresh(f"-B{ws.path}/tools")


def test_a_configuration_file_that_appears_is_noticed(ws):
    (one,) = checkouts(ws, clang(), "one")
    (ws / "configuration").mkdir()
    flag = f"--config-user-dir={ws.path}/configuration"
    assert [one.compile(flag) for _ in range(2)] == [False, True]
    ws.write("configuration/nested", "")
    for name in ("clang.cfg", "clang++.cfg"):
        ws.write(f"configuration/{name}", "@nested")
    one.compile(flag)
    before = (one / "a.o").read_bytes()
    ws.write("configuration/nested", "-Dsecond=other")
    assert not one.compile(flag)
    assert (one / "a.o").read_bytes() != before


def test_a_wrapper_is_asked_what_native_and_each_command_mean(ws):
    """It stands for another machine, and for a site's rule about one output."""
    body = f"""
        for word; do
          shift
          [ "$word" = -march=native ] && word=-march=$(cat {ws.path}/processor)
          [ "$word" = special.o ] && set -- "$@" special.o && word=-Dsecond=other
          set -- "$@" "$word"
        done
        exec {toolchain.hipcxx()} "$@"
        """
    source = SOURCE + "#ifdef __AVX2__\nint wide;\n#endif\n"
    if os.uname().machine != "x86_64":
        pytest.skip("names processors of x86")
    (one,) = checkouts(ws, clang(script(ws, "clang++", body)), "one", source=source)
    for processor, is_known in (("haswell", False), ("core2", False), ("haswell", True)):
        ws.write("processor", processor)
        assert one.compile("-march=native") == is_known
        assert (b"wide" in (one / "a.o").read_bytes()) == (processor == "haswell")
    assert not one.compile("-march=native", output="special.o")
    assert b"_Z5other" in (one / "special.o").read_bytes()


def test_the_real_native_is_a_direct_hit(ws, compiler):
    flag = ["-march=native", *["-forward-unknown-to-host-compiler"] * (not compiler.is_amd)]
    (one,) = checkouts(ws, compiler, "one")
    assert [one.compile(*flag) for _ in range(2)] == [False, True]


@pytest.mark.parametrize("kind", ["cubin", "ptx", "fatbin"])
def test_nvcc_s_device_outputs_are_cached(ws, kind):
    one, two = checkouts(ws, nvcc(), "one", "two")
    flags = ["-MD", *["-gencode=arch=compute_80,code=sm_80"] * (kind == "fatbin")]
    for each, is_hit in ((one, False), (two, True)):
        assert each.compile(*flags, stop=f"-{kind}", output="out") == is_hit
        kept = [(each / name).read_bytes() for name in ("out", "out.d")]
        each.run(*each.command(f"-{kind}", *flags, output="out"))
        assert [(each / name).read_bytes() for name in ("out", "out.d")] == kept
    said = expect_alike(two, *two.command(f"-{kind}", *flags), env=two.env)
    assert not said.startswith("alike: 0 kernels")


def test_a_library_in_another_checkout_compiles_nothing(ws, compiler):
    vendor = compiler.vendor
    said = []
    one, two = checkouts(ws, compiler, "one", "two", source='#include "portable.h"' + SOURCE)
    for each, env in ((one, one.env), (two, two.env), (two, empty_store(ws))):
        command = [*vendor.step("build"), "-v", f"--root={each.root}", f"-I{each.root}/include"]
        result = each.fatlink(*command, each.root / "src/a.cu", "-o", "a.o", env=env)
        said.append((result.stderr + result.stdout, (each / "a.o").read_bytes()))
    assert [text.count("# from the cache: all of ") for text, _ in said] == [0, 2, 0]
    assert said[1][1] == said[2][1]


def test_read_only_writes_nothing_and_recompile_reads_nothing(ws):
    def contents():
        cache = one.env["FATLINK_CACHE_DIR"]
        return {path: path.stat().st_ctime_ns for path in (cache, *cache.rglob("*"))}

    (one,) = checkouts(ws, clang(), "one")
    assert [one.compile(env={"FATLINK_RECOMPILE": 1}) for _ in range(2)] == [False, False]
    before = contents()
    assert one.compile(env={"FATLINK_READONLY": 1})
    assert not one.compile("-DOTHER", env={"FATLINK_READONLY": 1})
    assert contents() == before
