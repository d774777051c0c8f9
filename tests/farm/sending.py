"""A compile with a farm, beside the same compile without one. Each has an empty cache."""

import re
from collections import Counter

from support.store import empty_store

# Its PTX and its pieces are large enough to be sent.
HEAVY = """
    template <int N> __global__ void heavy(float* out) {
      float sum = 0;
    #define STEP(i) sum = sum * out[i * N] + out[i + N];
    #define TEN(i) STEP(i##0) STEP(i##1) STEP(i##2) STEP(i##3) STEP(i##4) \\
                   STEP(i##5) STEP(i##6) STEP(i##7) STEP(i##8) STEP(i##9)
      TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9)
      TEN(10) TEN(11) TEN(12) TEN(13) TEN(14) TEN(15) TEN(16) TEN(17) TEN(18) TEN(19)
      *out = sum;
    }
    template __global__ void heavy<2>(float*);
    template __global__ void heavy<3>(float*);
    """


def places_in(log):
    """For "here", "on the farm" and "back from the farm": how often each step has run there."""
    places = {name: Counter() for name in ("here", "on the farm", "back from the farm")}
    for place, steps in re.findall(
        r"(?:# |; )(here|on the farm|back from the farm): ([^;\n]*)", log
    ):
        for step in steps.split(", "):
            name, times = re.fullmatch(r"(.*?)(?: \((\d+) times\))?", step).groups()
            places[place][name] += int(times or 1)
    return places


class Sent:
    def __init__(self, result, log, warnings):
        self.result, self.warnings = result, warnings
        self.here, self.on_farm, self.back = places_in(log).values()


def outcome_of(ws, command, env, outputs, ok):
    for name in outputs:
        (ws / name).unlink(missing_ok=True)
    result = ws.fatlink(*command, env=empty_store(ws) | env, ok=ok)
    return result, [(ws / name).read_bytes() for name in outputs if (ws / name).exists()]


def expect_as_local(ws, command, env, outputs=("a.o",), ok=True):
    """Apart from fatlink's warnings of the farm, the status, messages and files must be equal."""
    __tracebackhide__ = True
    ws.write("log", "")
    sent, sent_files = outcome_of(ws, command, env | {"FATLINK_LOG": ws / "log"}, outputs, ok)
    local, local_files = outcome_of(ws, command, {}, outputs, ok)
    warning = r"^fatlink: warning: running steps here.*\n"
    assert re.sub(warning, "", sent.stderr, flags=re.M) == local.stderr
    assert sent.returncode == local.returncode
    assert sent_files == local_files
    assert not ok or len(sent_files) == len(outputs)
    return Sent(sent, (ws / "log").read_text(), re.findall(warning, sent.stderr, re.M))
