"""What a spec's rules make of its axes."""

import re

import pytest

from support import toolchain


def test_each_valid_combination_gets_a_source(gen):
    gen.family('valid=lambda s: s.op == "sum" or s.type == "f32"')
    gen.run()
    files = ["f_sum_i32.cu", "f_sum_u32.cu", "f_sum_f32.cu", "f_max_f32.cu"]
    assert [line.split()[0] for line in gen.lines("manifest.txt")] == files
    assert "  run<Sum, unsigned>();" in gen.lines("f_sum_u32.cu")
    assert not (gen.out / "f_max_i32.cu").exists()


def test_the_manifest_is_heaviest_first_with_guards_on_one_line(gen):
    gen.family("""
        cost=lambda s: {"f32": 9, "i32": 0.5}.get(s.type, 2) + (s.op == "max"),
        guard=lambda s: "A &&\\n\\t B" if s.type == "f32" else None""")
    gen.run()
    assert gen.lines("manifest.txt")[:3] == [
        "f_max_f32.cu demo_f_max_f32 A && B",
        "f_sum_f32.cu demo_f_sum_f32 A && B",
        "f_max_u32.cu demo_f_max_u32",
    ]


def test_equivalents_share_one_function_through_a_chain(gen):
    gen.family("""equivalent=lambda s: {"type": {"i32": "u32"}.get(s.type, "f32")}""")
    gen.run()
    catalogue = gen.catalogue()
    assert list(catalogue) == ["demo_f_sum_f32", "demo_f_max_f32"]
    assert [e["type"] for e in catalogue["demo_f_sum_f32"]["equivalents"]] == ["i32", "u32"]


def test_the_catalogue_describes_a_specialisation(gen):
    gen.family("""
        equivalent=lambda s: {"type": "u32"} if s.type == "i32" else None,
        guard=lambda s: "FAST" if s.type == "f32" else "", fallback={"type": "i32"}, cost=3""")
    gen.run()
    assert '"version": 1' in gen.lines("specialisations.json")[0]
    assert gen.catalogue()["demo_f_max_f32"] == {
        "family": "f",
        "kind": "device_function",
        "function": "demo_f_max_f32",
        "file": "f_max_f32.cu",
        "axes": {"op": "max", "type": "f32"},
        "cost": 3,
        "guard": "FAST",
        "fallback": "demo_f_max_u32",
        "equivalents": [],
    }


def test_only_kernels_and_tables_need_a_host_half(gen):
    gen.spec("""
        lib.device_functions("f", axes=[OP], body="")
        lib.kernels("k", axes=[OP], body="", grid=1, block=1)""")
    gen.run()
    assert gen.lines("host_sources.txt") == ["demo_tables.cu", "k_sum.cu", "k_max.cu"]
    assert "k_sum.cu demo_k_sum_kernel" in gen.lines("manifest.txt")


def test_rules_see_numbers_and_booleans_as_given(gen):
    gen.spec("""
        lib.device_functions("f", axes=[Axis("n", [1, 4]), Axis("fast", [False, True])],
            body="g<$n, $fast>();", valid=lambda s: s.n > 2 and s.fast is True)""")
    gen.run()
    assert gen.lines("manifest.txt") == ["f_4_true.cu demo_f_4_true"]
    assert "  g<4, true>();" in gen.lines("f_4_true.cu")


def test_text_is_substituted_once_and_otherwise_kept(gen):
    gen.spec(r"""
        lib.device_functions("f", axes=[Axis("t", {"a": "pair<$x, é>"})],
            body='use<$t>("${t.name}", "$$lib {} %s", R"(1\n2)");')
        lib.file("extra.h", "$t ü\n")""")
    gen.run()
    assert 'use<pair<$x, é>>("a", "$lib {} %s", R"(1\n2)");' in (gen.out / "f_a.cu").read_text()
    assert gen.lines("extra.h") == ["$t ü"]


def test_a_family_shares_its_opening_lines(gen):
    gen.family("""includes=["a.h", "<cstdint>"], guard=lambda s: s.op.upper()""")
    gen.run()
    [opening] = {tuple(gen.lines(path.name)[1:8]) for path in gen.out.glob("f_*.cu")}
    includes = [line for line in opening if line.startswith("#include")]
    assert includes == ['#include "demo_runtime.h"', '#include "a.h"', "#include <cstdint>"]


def test_list_prints_a_line_each_and_writes_nothing(gen, ws):
    gen.family("""
        guard=lambda s: print("noise") or (s.op == "max" and "FAST" or None),
        fallback={"op": "sum"}""")
    lines = gen.run("--list").stdout.splitlines()
    assert len(lines) == 6
    assert lines[-1] == "f_max_f32  op=max type=f32  cost 1  if FAST  else f_sum_f32"
    assert [path.name for path in ws.path.iterdir()] == ["spec.py"]


def test_a_spec_saved_on_windows_reads_like_a_clean_one(gen, ws):
    gen.spec('lib.device_functions("f", axes=[OP], body="""\n  a();\n  b();\n""")')
    gen.run()
    clean = gen.contents()
    spec = ws / "spec.py"
    spec.write_bytes(b"\xef\xbb\xbf" + spec.read_bytes().replace(b"\n", b"\r\n"))
    gen.run()
    assert gen.contents() == clean


MANUAL = (toolchain.ROOT / "docs/specs.md").read_text()
EXAMPLES = re.findall(r"```python\n(from fatlink.*?)```", MANUAL, re.S)


@pytest.mark.parametrize(("index", "count"), [(0, 10), (1, 441), (2, 4)])
def test_the_manuals_specs_generate(gen, ws, index, count):
    ws.write("spec.py", EXAMPLES[index])
    assert len(gen.listed()) == count


def test_the_manuals_nccl_spec_builds_with_its_guard_and_fallback(ws):
    toolchain.nvcc()
    ws.write("spec.py", EXAMPLES[1])
    header = """
        #pragma once
        #include <cstdint>
        enum { ncclFuncAllReduce, NCCL_ALGO_RING, NCCL_ALGO_NVLS, NCCL_PROTO_SIMPLE };
        template <class T> struct FuncSum {};
        template <int Coll, class T, class Op, int Algo, int Proto>
        struct RunWork { __device__ void run() { __nanosleep(Algo); } };
    """
    ws.write("collectives.h", header)
    ws.write("k.cu", '#include "nccl_device.h"\n__global__ void k(int id) { nccl_get_run(id)(); }')
    inputs = ["--spec=spec.py", "--only=AllReduce Sum i32 NVLS", "--device-source=k.cu"]
    ws.fatlink("build", "--arch=sm_80,sm_90", *inputs, "-o", "nccl.o")
    for arch, algorithms in (("sm_80", ["RING"]), ("sm_90", ["NVLS", "RING"])):
        code = ws.run("cuobjdump", "-sass", f"-arch={arch}", "nccl.o").stdout
        assert (
            sorted(re.findall(r"Function : nccl_run_AllReduce_Sum_u32_(\w+)_SIMPLE", code))
            == algorithms
        )
