"""One tier for each thing that a lookup can answer. Each specialisation gives its tier's number."""

from fatlink import Axis, Library

TIERS = ["base", "new", "future", "absent", "filtered", "invalid", "alias"]
NEVER = "__CUDA_ARCH__ >= 99900"
GUARDS = {"new": "__CUDA_ARCH__ >= 900 || defined(__gfx942__)", "future": NEVER, "absent": NEVER}
FALLBACKS = {"new": {"tier": "base"}, "future": {"tier": "new"}}
SHARED = {
    "axes": [Axis("tier", {name: str(number) for number, name in enumerate(TIERS, 1)})],
    "valid": lambda s: s.tier != "invalid",
    "equivalent": lambda s: {"tier": "base"} if s.tier == "alias" else None,
    "guard": lambda s: GUARDS.get(s.tier),
    "fallback": lambda s: FALLBACKS.get(s.tier),
}

lib = Library("demo")
lib.device_functions("number", returns="int", body="return $tier;", **SHARED)
lib.kernels(
    "store",
    parameters={"out": "int*", "words": "unsigned"},
    body="""
        extern __shared__ volatile int staging[];
        staging[words - 1] = $tier;
        *out = staging[words - 1];
    """,
    grid="1",
    block="1",
    shared_bytes="words * sizeof(int)",
    **SHARED,
)
