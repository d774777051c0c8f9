"""Gated activations, y = f(gate) * up: their kernels, and the PyTorch operators that call them."""

from fatlink import Axis, Library

OPS = {"swiglu": "Silu", "geglu": "Gelu"}
TYPES = {"float32": "float", "float64": "double"}
# The inputs and the outputs of each pass. All have one shape.
PASSES = {
    "forward": (["gate", "up"], ["y"]),
    "backward": (["dy", "gate", "up"], ["dgate", "dup"]),
}

lib = Library("gated")
for name, (inputs, outputs) in PASSES.items():
    pointers = {**dict.fromkeys(inputs, "const $type*"), **dict.fromkeys(outputs, "$type*")}
    lib.kernels(
        name,
        axes=[Axis("op", OPS), Axis("type", TYPES)],
        includes=["activations.h"],
        parameters={**pointers, "count": "size_t"},
        body=f"""
            const size_t i = blockIdx.x * size_t{{256}} + threadIdx.x;
            if (i < count) {name}<$op>({", ".join(f"{each}[i]" for each in pointers)});
        """,
        grid="(count + 255) / 256",
        block="256",
    )


def operator(op: str, name: str) -> str:
    inputs, outputs = PASSES[name]
    schema = f"({', '.join(f'Tensor {each}' for each in inputs)})"
    results = "Tensor" if len(outputs) == 1 else f"({', '.join(['Tensor'] * len(outputs))})"
    launchers = ", ".join(f"torch.{type}: 'gated_{name}_{op}_{type}'" for type in TYPES)
    return f"define('{op}_{name}', '{schema} -> {results}', {len(outputs)}, {{{launchers}}})"


lib.file(
    "operators.py",
    "import torch\nfrom .launch import define, differentiable\n\n"
    + "".join(
        f"{op} = differentiable({', '.join(operator(op, p) for p in PASSES)})\n" for op in OPS
    ),
)
