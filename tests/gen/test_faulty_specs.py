"""A faulty spec gets its file, line and cause."""

import pytest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = (1 2", "SyntaxError"),
        ("undefined", "NameError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import missing_module", "No module named 'missing_module'"),
        ("Axis('a b', [1])", "axis name 'a b'"),
        ("Axis('family', [1])", "reserve"),
        ("Axis('a', [])", "has no values"),
        ("Axis('a', [1, '1'])", "lists '1' twice"),
        ("Axis('a', ['unsigned int'])", "needs a short name"),
        ("Axis('a', ['../up'])", "needs a short name"),
        ("Axis('a', {1, 2})", "must be a list, not set"),
        ("Axis('a', {'x': None})", "must be C++ text"),
        ("Axis('a', range(10**9))", "limit of 1,000,000"),
        ("lib.file('../up.h', '')", "not a plain file name"),
        ("lib.device_functions('f', axes=[OP])", "needs 'body'"),
        ("lib.device_functions('f', axes=[OP, OP], body='')", "same name"),
        ("lib.device_functions('f', axes=[OP], body='$typ')", "$typ names no axis"),
        ("lib.device_functions('f', axes=[OP], body='5$')", "write '$$'"),
        ("lib.device_functions('op', axes=[OP], body='')", "'demo_op_sum' would name both"),
        ("lib.device_functions('f' * 300, axes=[], body='')", "longer than 200 bytes"),
        ("lib.kernels('k', axes=[], body='', grid=1, block=1, parameters={'a': 'int&'})", "refer"),
        ("lib.kernels('k', axes=[], body='', grid=1, block=1, parameters={'a': '$t'})", "$t names"),
        (
            "lib.device_functions('f', body='', axes=[Axis(a, range(1000)) for a in 'xyz'])",
            "1,000,000,000 combinations",
        ),
        (
            "lib.device_functions('f', body='', axes=[Axis(a, range(1000)) for a in 'xy'])",
            "100,000 valid combinations",
        ),
        (
            "lib.device_functions('f', body='', axes=[Axis(a, ['a', 'a_a']) for a in 'xy'])",
            "both f(x=a y=a_a) and f(x=a_a y=a)",
        ),
    ],
)
def test_faulty_declarations(gen, text, cause):
    gen.spec(text)
    message = gen.error()
    assert message.startswith("spec.py:5: ")
    assert cause in message
    assert not gen.out.exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("gaurd='A'", "unknown setting 'gaurd'"),
        ("includes='a.h'", "must be a list, not str"),
        ("includes=['demo.h']", "'demo.h' would name both"),
        ("parameters='int x'", "must map names to types"),
        ("parameters={'x': '$type'}", "share one signature"),
        ("valid=lambda s: s.typ", "no axis 'typ'; this family has op, type"),
        ("valid=False", "no valid combination"),
        ("cost=float('nan')", "finite"),
        ("guard=True", "text of an #if expression"),
        ("guard='defined(A'", "unbalanced"),
        ("guard='A // why'", "no comment"),
        ("equivalent=lambda s: 'u32'", "expected a dict"),
        ("equivalent={'kind': 'u32'}", "no axis 'kind'"),
        ("equivalent={'type': 'u8'}", "no value 'u8'; it has i32, u32, f32"),
        ("equivalent={'op': 'max'}, valid=lambda s: s.op == 'sum'", "f_max_i32 is not a valid"),
        (
            "guard='A', fallback=lambda s: {'op': 'max' if s.op == 'sum' else 'sum'}",
            "cycle: f_sum_i32 -> f_max_i32 -> f_sum_i32",
        ),
    ],
)
def test_faulty_settings(gen, settings, cause):
    gen.family(settings)
    message = gen.error()
    assert message.startswith("spec.py:5: ")
    assert cause in message


def test_a_fault_in_a_module_names_its_line_and_the_combination(gen, ws):
    ws.write("costs.py", "def cost(s):\n    return {'sum': 1}[s.op]\n")
    gen.family("cost=lambda s: __import__('costs').cost(s)")
    assert gen.error().splitlines() == [
        f"{ws / 'costs.py'}:2: KeyError: 'max'",
        "  reached from spec.py:5",
        "  in 'cost', for op=max type=i32",
    ]


def test_a_spec_needs_one_library(gen):
    gen.spec("other = Library('other')")
    assert "found 2" in gen.error()


def test_a_missing_spec_and_a_wrong_option(gen):
    assert "spec.py" in gen.error()
    assert "--frobnicate" in gen.error("--frobnicate")


def test_the_old_output_stays_whole(gen):
    gen.family()
    gen.run()
    before = gen.stamps()
    gen.family("attributes=lambda s: '' if s.op == 'sum' else 1 / 0")
    assert "ZeroDivisionError" in gen.error()
    assert gen.stamps() == before
