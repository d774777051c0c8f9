"""--only."""

import pytest

SPEC = """
    lib.device_functions("f", axes=[OP, TYPE], body="")
    lib.kernels("k", axes=[TYPE], body="", grid=1, block=1)
"""


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("k", "k_i32 k_u32 k_f32"),
        ("family=k type=?32 !f32", "k_i32 k_u32"),
        ("f_sum_f32", "f_sum_f32"),
        ("demo_f_sum_f32", "f_sum_f32"),
        ("f_*_u32", "f_sum_u32 f_max_u32"),
        ("max f32", "f_max_f32"),
        ("op=max type=i32,f32", "f_max_i32 f_max_f32"),
        (" op = max, type = i32 , f32 ", "f_max_i32 f_max_f32"),
        ("op=max type=i32 | k u32", "f_max_i32 k_u32"),
        ("k_i32;k_f32;", "k_i32 k_f32"),
        ("type=f32 op!=sum", "f_max_f32 k_f32"),
        ("!op=sum,max !i32", "k_u32 k_f32"),
    ],
)
def test_patterns(gen, pattern, names):
    gen.spec(SPEC)
    assert gen.listed(f"--only={pattern}") == names.split()


def test_a_blank_pattern_keeps_all_and_several_add_up(gen):
    gen.spec(SPEC)
    assert len(gen.listed("--only=")) == 9
    assert gen.listed("--only=k_i32", "--only", "f_max_f32") == ["f_max_f32", "k_i32"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("type=f33", "'f33' matches no type"),
        ("k | sun", "'sun' matches no name or axis value"),
        ("!sun", "'sun' matches no name or axis value"),
        ("kind=f32", "there is no axis 'kind'"),
        ("k op=sum", "no specialisation matches"),
        ("|", "no specialisation matches"),
        ("op=", "cannot read 'op='"),
    ],
)
def test_a_pattern_that_matches_nothing_lists_the_values(gen, pattern, cause):
    gen.spec(SPEC)
    message = gen.error(f"--only={pattern}")
    assert cause in message
    assert "family: f, k\n  op: sum, max\n  type: i32, u32, f32" in message
    assert not gen.out.exists()


def test_a_match_brings_its_equivalent_and_its_fallback(gen):
    gen.family("""
        equivalent=lambda s: {"type": "u32"} if s.type == "i32" else None,
        guard=lambda s: "FAST" if s.op == "max" else None, fallback={"op": "sum"}""")
    assert gen.listed("--only=max i32") == ["f_sum_u32", "f_max_u32"]


def test_headers_and_sources_do_not_depend_on_the_pattern(gen):
    gen.spec(SPEC)
    gen.run()
    before = gen.contents()
    gen.run("--only=f32")
    changed = {name for name, content in gen.contents().items() if content != before[name]}
    assert {name for name in changed if name.endswith((".h", ".cu"))} == {"demo_tables.cu"}
