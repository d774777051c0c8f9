"""A source is cut into pieces, and only those that the store lacks are generated."""

import re

import pytest

from amdgpu import linking
from amdgpu.linking import bare
from amdgpu.oracle import disassembly, rules
from support import toolchain
from support.store import NO_DIRECT_HIT, empty_store, statistics

SOURCE = r"""
    // header
    template <class T> __device__ T scaled(T x) { return x * 3; }
    static __device__ const unsigned table[4] = {1, 5, 7, 2};
    __device__ unsigned variable = 4;
    __global__ void first(unsigned* out, const char** text) {
      *text = "one";
      /*first*/ *out = scaled(*out);
    }
    __global__ void second(unsigned* out, const char** text) {
      *text = "two";
      auto add = [=] { __hip_atomic_fetch_add(out, variable, 0, 4); };
      add();
      KEEP(*out);
    }
    /*third*/ __global__ void third(unsigned* out) {
      /*loop*/ for (unsigned i = 0; i < 8; ++i) out[out[i]] += table[out[i]];
    }
"""
# What to replace with what, and how many of the three kernels that changes.
EDITS = {
    "comment": ("// header", "// another header", 0),
    "unused_function": ("// header", "inline __device__ int unused() { return 1; }", 0),
    "string": ("/*first*/", 'text[1] = "renumbers the others";', 1),
    "lambda": ("/*first*/", "[=] { out[1] = 2; }();", 1),
    "atomic_scope": ("/*first*/", "__hip_atomic_fetch_add(out, 1, 0, 3);", 1),
    "attribute": ("/*third*/", "__launch_bounds__(64)", 1),
    "pragma": ("/*loop*/", '_Pragma("nounroll")', 1),
    "callee": ("x * 3", "x * 5", 1),
    "constant": ("1, 5, 7", "1, 6, 7", 1),
    "initial_value": ("variable = 4", "variable = 9", 0),
}


class Compiler:
    """Compiles a.cu with a store of its own."""

    def __init__(self, ws, hipcxx):
        self.ws, self.hipcxx, self.env = ws, hipcxx, empty_store(ws)

    def compile(self, text, *flags, **options):
        self.ws.write("a.cu", bare(text))
        target = [f"--compiler={self.hipcxx}", "--arch=gfx942", "-O2", *linking.BARE]
        command = ["compile", *target, *flags, "a.cu", "-o", "a.o"]
        self.said = self.ws.fatlink(*command, env=self.env, **options).stderr
        return (self.ws / "a.o").read_bytes() if options.get("ok", True) else None

    def kernels(self, how):
        return int(statistics(self.ws, self.env)[f"kernels {how}"])


@pytest.fixture
def compiler(ws):
    return Compiler(ws, toolchain.hipcxx())


@pytest.mark.parametrize("debug", ["-g0", "-gline-tables-only"])
def test_edit_generates_only_the_kernels_that_it_changes(ws, hipcxx, debug):
    compiler = Compiler(ws, hipcxx)
    compiler.compile(SOURCE, debug)
    for name, (old, new, changed) in EDITS.items():
        before = compiler.kernels("compiled")
        edited = compiler.compile(SOURCE.replace(old, new), debug)
        assert (name, compiler.kernels("compiled") - before) == (name, changed)
        assert not compiler.said
        if name in ("string", "atomic_scope", "initial_value"):
            assert edited == Compiler(ws, hipcxx).compile(SOURCE.replace(old, new), debug)


def test_hundreds_of_tiny_kernels_share_pieces_and_an_edit_still_reaches_few(compiler):
    source = "".join(f"__global__ void k{n}(int* out) {{ *out = {n}; }}\n" for n in range(400))
    compiler.compile(source, "-v")
    assert 50 < len(re.findall(r" \d+\.bc\b", compiler.said)) <= 64
    before = compiler.kernels("compiled")
    edited = compiler.compile(source.replace("= 7;", "= 1000;"))
    assert 1 <= compiler.kernels("compiled") - before <= 15
    assert edited == Compiler(compiler.ws, compiler.hipcxx).compile(
        source.replace("= 7;", "= 1000;")
    )


def test_moved_lines_cost_nothing_without_line_tables_and_are_right_with_them(ws, compiler):
    moved = SOURCE.replace("/*third*/", "\n\n    ")
    assert compiler.compile(SOURCE) == compiler.compile(moved)
    assert compiler.kernels("compiled") == 3
    compiler.compile(SOURCE, "-gline-tables-only")
    compiler.compile(moved, "-gline-tables-only")
    assert compiler.kernels("compiled") == 7

    code = linking.Steps(ws, compiler.hipcxx, "gfx942").link("a.o")
    verified = ws.run(toolchain.llvm_tool("llvm-dwarfdump"), "--verify", code.path)
    assert "No errors" in verified.stdout
    symbolizer = [toolchain.llvm_tool("llvm-symbolizer"), "--basenames", f"--obj={code.path}"]
    lines = (ws / "a.cu").read_text().splitlines()
    for name in ("first", "third"):
        start = 1 + next(i for i, text in enumerate(lines) if f"void {name}(" in text)
        place = ws.run(*symbolizer, hex(code.kernel(name).entry)).stdout
        assert int(re.search(r"a\.cu:(\d+)", place)[1]) in (start, start + 1)


def test_explanation_names_what_changed(compiler):
    compiler.compile(SOURCE)
    compiler.env["FATLINK_EXPLAIN"] = 1
    compiler.compile(SOURCE.replace("x * 3", "x * 5"))
    (line,) = compiler.said.splitlines()
    linking.assert_names(line, "a.cu for gfx942: compiling first(", "changed code in", "scaled<")
    compiler.compile(SOURCE, "-O3")
    linking.assert_names(compiler.said, "flags changed: now -O3, no longer -O2")


def test_edit_after_a_revert_is_explained_against_the_reverted_source(compiler):
    compiler.compile(SOURCE)
    compiler.compile(SOURCE.replace("x * 3", "x * 5"))
    compiler.compile(SOURCE)
    compiler.env["FATLINK_EXPLAIN"] = 1
    compiler.compile(SOURCE.replace("/*first*/", "out[1] = 2;"))
    (line,) = compiler.said.splitlines()
    linking.assert_names(line, "changed code in first(")
    assert "scaled<" not in line


def test_source_that_changes_between_cut_and_whole_is_not_said_to_have_new_flags(compiler):
    compiler.compile(SOURCE)
    compiler.env["FATLINK_EXPLAIN"] = 1
    compiler.compile(SOURCE + '__global__ void odd() { asm volatile(".p2align 4"); }')
    linking.assert_names(compiler.said, "compiling all of it: its code changed")
    compiler.compile(SOURCE.replace("x * 3", "x * 5"))
    linking.assert_names(compiler.said, "1 of 4 pieces: the cache has no parts of its last")


def test_launcher_is_sent_the_pieces_that_the_store_lacks(ws, compiler):
    script = ws.write("send.sh", 'echo "$@" >>sent; exec "$@"')
    launcher = ["--launcher=sh", f"--launcher={script}"]
    local = Compiler(ws, compiler.hipcxx)
    assert compiler.compile(SOURCE, *launcher) == local.compile(SOURCE)
    assert (ws / "sent").read_text().count(".bc") == 4
    (ws / "sent").unlink()
    edited = SOURCE.replace("x * 3", "x * 5")
    assert compiler.compile(edited, *launcher) == local.compile(edited)
    (sent,) = (ws / "sent").read_text().splitlines()
    assert sent.count(".bc") == 1


IDENTITIES = """
    static __device__ unsigned counter;
    static __device__ const unsigned table[2] = {3, 4};
    static __shared__ unsigned staged[8];
    static NOINLINE __device__ unsigned hook(unsigned x) {
      static unsigned calls;
      MARK_LDS(1, staged, 32);
      return staged[x] + ++calls;
    }
    __device__ const void* seen[2];
    __global__ void remember(unsigned* out) {
      seen[0] = table;
      seen[1] = reinterpret_cast<void*>(hook);
      *out = hook(0) * 0 + 1;
    }
    __global__ void compare(unsigned* out) {
      staged[1] = 40;
      *out = (seen[0] == table) + 2 * (seen[1] == reinterpret_cast<void*>(hook));
      *out += 100 * reinterpret_cast<unsigned (*)(unsigned)>(const_cast<void*>(seen[1]))(1);
    }
    __global__ void add(unsigned* out) { *out = counter += 5; }
    __global__ void read(unsigned* out) { *out = counter; }
    int main() { show(remember), show(compare), show(add), show(read); }
"""


def build_identities(ws, hipcxx, arch):
    ws.write("a.cu", bare(IDENTITIES, "host.h"))
    return linking.build_program(ws, hipcxx, [arch], "-O2", *linking.BARE, "a.cu")[arch]


def test_pieces_share_one_of_each_variable_and_function_address(ws, hipcxx):
    build_identities(ws, hipcxx, "gfx942")
    steps = linking.Steps(ws, hipcxx, "gfx942")
    ws.fatlink("compile", *steps.target, "-O2", *linking.BARE, "a.cu", "-o", "a.o")
    code = steps.link("a.o")
    for name in ("_ZL7counter", "_ZL5table", "_ZZL4hookjE5calls", "_ZL4hookj"):
        assert (
            len([symbol for symbol in code.symbols if symbol.name.split(".static.")[0] == name])
            == 1
        )
    rules.check(code)
    assert code.kernel("compare").lds == 32


@linking.needs_any_gpu
def test_pieces_share_them_at_run_time(ws, hipcxx):
    arch = linking.arch_to_run("gfx942")
    build_identities(ws, hipcxx, arch)
    assert ws.run_on_gpu(arch, "program").stdout.split() == ["1", "4203", "5", "5"]


def test_static_symbols_of_two_sources_do_not_meet(steps):
    text = """
        static __device__ const unsigned table[2] = {3, 4};
        static __device__ unsigned hook() { static unsigned calls; return ++calls; }
        __global__ void NAME1(const void** out) { *out = table; }
        __global__ void NAME2(unsigned (**out)()) { *out = hook; }
    """
    code = steps.link(*(steps.compile(name, text.replace("NAME", name)) for name in "ab"))
    names = [symbol.name.split(".static.")[0] for symbol in code.symbols]
    assert [names.count(name) for name in ("_ZL5table", "_ZL4hookv", "_ZZL4hookvE5calls")] == [
        2
    ] * 3


def test_equal_copies_of_a_callee_are_kept_once(steps):
    body = '_Pragma("unroll") for (int i = 0; i < 8; ++i) { KEEP(x); }' + "x *= x + 1;" * 40
    kernels = [
        f"__global__ void k{i}(unsigned* out) {{ unsigned x = shared(*out); {body} *out = x; }}"
        for i in range(3)
    ]
    callee = "static NOINLINE __device__ unsigned shared(unsigned x) { return x * x; }"
    code = steps.link(steps.compile("a", callee + "".join(kernels)))
    rules.check(code)
    assert len(disassembly.read_functions(code)) == 4


NOT_UNROLLED = """
    __global__ void quiet(unsigned* out) { *out = 1; }
    __global__ void noisy(unsigned* out) {
      _Pragma("clang loop unroll(full)") while (*out != 7) out += *out;
      *out = 0;
    }
"""


@pytest.mark.parametrize("debug", ["-g0", "-gline-tables-only"])
@pytest.mark.parametrize("cut", [True, False])
def test_warning_is_repeated_for_todays_source_and_flags(ws, hipcxx, cut, debug):
    text = NOT_UNROLLED if cut else NOT_UNROLLED.replace("__global__ void quiet", "void host")
    compiler = Compiler(ws, hipcxx)
    compiler.compile(text, debug)
    stock = [*linking.device_only("gfx942"), "-O2", debug, *linking.BARE, "-c", "a.cu"]
    expected = ws.run(hipcxx, *stock, "-o", "stock.o").stderr
    assert "loop not unrolled" in expected
    assert compiler.said == expected
    compiled = compiler.kernels("compiled")

    compiler.compile(text, debug)
    assert compiler.said == expected
    compiler.compile(text, debug, "-Werror", ok=False)
    assert "error: loop not unrolled" in compiler.said
    compiler.compile(
        text.replace("\n    ", '\n    _Pragma("clang diagnostic ignored \\"-Wpass-failed\\"")', 1),
        debug,
    )
    assert not compiler.said
    assert compiler.kernels("compiled") <= compiled + (debug != "-g0")


@pytest.mark.parametrize(
    ("statement", "ok", "message"),
    [
        ('asm volatile("s_nop 0" ::: "s32");', True, "reserved registers"),
        ('asm volatile("no such instruction");', False, "invalid instruction"),
    ],
)
def test_other_diagnostics_come_with_their_place_every_time(compiler, statement, ok, message):
    for _ in range(2):
        compiler.compile(SOURCE.replace("/*first*/", statement), ok=ok)
        linking.assert_names(compiler.said, message, "a.cu:9:")


def test_file_that_assembly_includes_is_read_every_time(ws, compiler):
    text = SOURCE.replace("/*first*/", r'asm volatile(".include \"part.s\"");')
    objects = []
    for count in (1, 2):
        ws.write("part.s", f"s_nop {count}\n")
        objects.append(compiler.compile(text))
    assert objects[0] != objects[1]


def test_assembler_macro_reaches_a_later_kernel(compiler):
    text = r"""
        __global__ void defines() { asm volatile(".macro pause\ns_nop 3\n.endm"); }
        __global__ void uses() { asm volatile("pause"); }
    """
    compiler.compile(text)
    assert not compiler.said


def test_flag_that_makes_the_back_end_print_is_obeyed_every_time(compiler):
    for _ in range(2):
        compiler.compile(SOURCE, "-Rpass-analysis=kernel-resource-usage")
        assert compiler.said.count("Function Name") == 3


def test_host_half_stops_after_its_front_end_if_its_ir_is_unchanged(ws, compiler):
    def host(text):
        ws.write("a.cu", bare(text, "host.h"))
        target = [f"--compiler={compiler.hipcxx}", "--arch=gfx942", "-O2", *linking.BARE]
        ws.fatlink("host", *target, NO_DIRECT_HIT, "a.cu", "-o", "a.o", env=compiler.env)
        entries = ws.fatlink("cache", env=compiler.env).stdout.splitlines()[1]
        return (ws / "a.o").read_bytes(), entries

    first = host(IDENTITIES)
    assert host(IDENTITIES.replace("+= 5", "+= 6")) == first
    assert host(IDENTITIES.replace("show(add), ", ""))[0] != first[0]
