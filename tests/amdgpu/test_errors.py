"""What the link refuses. Each error names what is at fault, demangled, and leaves no output."""

import pytest

from amdgpu.linking import Steps, assert_names

CALLEE = "__device__ unsigned callee(unsigned x) { return x + 1; }"
KERNEL = """
    __device__ unsigned callee(unsigned);
    __global__ void run(unsigned* out) { *out = callee(*out); }
"""


def test_undefined_function_names_who_refers_to_it(steps):
    error = steps.link_fails(steps.compile("user", KERNEL))
    assert_names(error, "undefined", "callee(unsigned int)", "run(unsigned int*)", "user.o")


@pytest.mark.parametrize("space", ["__device__", "__shared__"])
def test_undefined_variable_names_who_refers_to_it(steps, space):
    source = f"""
        namespace outer {{ extern {space} unsigned missing; }}
        __global__ void run(unsigned* out) {{ *out = outer::missing; }}
    """
    assert_names(steps.link_fails(steps.compile("user", source)), "outer::missing", "user.o")


@pytest.mark.parametrize(
    ("definition", "name"),
    [
        (CALLEE, "callee(unsigned int)"),
        ("namespace outer { __device__ int count = 1; }", "outer::count"),
        ("__global__ void run(int*) {}", "run(int*)"),
    ],
    ids=["function", "variable", "kernel"],
)
def test_duplicate_symbol_names_both_definitions(steps, definition, name):
    error = steps.link_fails(
        steps.compile("first", definition), steps.compile("second", definition)
    )
    assert_names(error, "duplicate", name, "first.o", "second.o")


def holding(function, variable, size):
    return f"""
        __shared__ char {variable}[{size}];
        __device__ unsigned {function}(unsigned x) {{ return {variable}[x]++; }}
    """


BOTH_HOLDERS = """
    __device__ unsigned left(unsigned), right(unsigned);
    __global__ void run(unsigned* out) { *out = left(*out) + right(*out); }
"""


def test_lds_over_the_limit_lists_each_variable(steps):
    error = steps.link_fails(
        steps.compile("a", holding("left", "tile", 40000)),
        steps.compile("b", holding("right", "queue", 25537)),
        steps.compile("c", BOTH_HOLDERS),
    )
    assert_names(error.replace(",", ""), "run(", "tile", "40000", "queue", "25537", "65536")


def test_lds_exactly_at_the_limit_links(steps):
    code = steps.link(
        steps.compile("a", holding("left", "tile", 40000)),
        steps.compile("b", holding("right", "queue", 25536)),
        steps.compile("c", BOTH_HOLDERS),
    )
    assert code.kernel("run").lds == 65536


def test_lds_variable_with_two_sizes(steps):
    error = steps.link_fails(
        steps.compile("a", holding("left", "tile", 400)),
        steps.compile("b", "extern " + holding("right", "tile", 800)),
        steps.compile("c", BOTH_HOLDERS),
    )
    assert_names(error, "tile", "400", "800", "a.o", "b.o")


def test_callee_over_the_register_budget_names_the_chain_and_the_way_out(ws, hipcxx):
    steps = Steps(ws, hipcxx, "gfx942")
    callees = """
        __device__ NOINLINE unsigned wide(unsigned x) { USE_VGPR(199, x); return x; }
        __device__ unsigned callee(unsigned x) { return wide(x) + 1; }
    """
    error = steps.link_fails(
        steps.compile("callees", callees, "--max-threads=256"), steps.compile("kernel", KERNEL)
    )
    assert_names(error, "run(", "callee(", "wide(", "200", "128", "--max-threads")


@pytest.mark.parametrize(
    ("arch", "other_arch", "other_flags", "words"),
    [
        ("gfx942", "gfx90a", [], ["gfx942", "gfx90a"]),
        ("gfx90a:xnack+", "gfx90a:xnack-", [], ["xnack+", "xnack-"]),
        ("gfx1100", "gfx1100", ["-mwavefrontsize64"], ["wave", "32", "64"]),
        ("gfx942", "gfx942", ["-mcode-object-version=6"], ["code object version", "5", "6"]),
    ],
    ids=["processor", "feature", "wave_size", "code_object_version"],
)
def test_objects_that_do_not_match(ws, steps, arch, other_arch, other_flags, words):
    own, other = Steps(ws, steps.hipcxx, arch), Steps(ws, steps.hipcxx, other_arch)
    error = own.link_fails(
        own.compile("kernel", KERNEL, "-mcode-object-version=5"),
        other.compile("other", CALLEE, "-mcode-object-version=5", *other_flags),
    )
    assert_names(error, "other.o", *words)


def test_missing_input(steps):
    assert "absent.o" in steps.link_fails("absent.o")


def test_input_that_is_no_object(ws, steps):
    ws.write("notes.o", "some text\n")
    assert "notes.o" in steps.link_fails(steps.compile("a", CALLEE), "notes.o")


def test_object_that_is_cut_short(ws, steps):
    data = (ws / steps.compile("whole", CALLEE + KERNEL)).read_bytes()
    for length in 10, 64, len(data) // 2, len(data) - 1:
        (ws / "cut.o").write_bytes(data[:length])
        assert "cut.o" in steps.link_fails("cut.o")


def test_linked_image_as_input(steps):
    steps.link(steps.compile("whole", CALLEE + KERNEL))
    assert "linked.elf" in steps.link_fails("linked.elf")


def test_failed_link_keeps_the_last_output(ws, steps):
    good = steps.link(steps.compile("whole", CALLEE + KERNEL)).data
    ws.fatlink_fails("link", *steps.target, steps.compile("user", KERNEL), "-o", "linked.elf")
    assert (ws / "linked.elf").read_bytes() == good


def test_compile_error_is_the_compilers_own(ws, steps):
    ws.write("bad.cu", "\n\nint x = nothing;\n")
    flags = ["-nogpuinc", "-nogpulib", "bad.cu", "-o", "bad.o"]
    assert "bad.cu:1:9: error: use of undeclared" in ws.fatlink_fails(
        "compile", *steps.target, *flags
    )
    assert not (ws / "bad.o").exists()
