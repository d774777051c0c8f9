"""Checks the operators of examples/pytorch against PyTorch's own, on the GPU."""

import pytest
import torch
from gated import operators


def inputs(dtype, *shape):
    return [torch.randn(*shape, dtype=dtype, device="cuda", requires_grad=True) for _ in range(2)]


def check_values_and_gradients(operator, activation, dtype):
    gate, up = inputs(dtype, 33, 301)
    got, want = operator(gate.T, up.T), activation(gate.T) * up.T
    torch.testing.assert_close(got, want)
    gradients = [torch.autograd.grad(each.sum(), (gate, up)) for each in (got, want)]
    torch.testing.assert_close(*gradients)


def check_current_stream(operator, activation):
    """A graph replays only what was queued on the capturing stream."""
    gate, up = (each.detach() for each in inputs(torch.float32, 1000))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = operator(gate, up)
    gate.add_(1)
    graph.replay()
    torch.testing.assert_close(result, activation(gate) * up)


def check_edges(operator):
    assert operator(*inputs(torch.float32, 0, 3)).shape == (0, 3)
    with pytest.raises(TypeError, match="no kernel for"):
        operator(*inputs(torch.float16, 3))
    with pytest.raises(ValueError, match="must agree"):
        operator(inputs(torch.float32, 3)[0], inputs(torch.float32, 4)[0])


torch.manual_seed(0)
for name, activation in (("swiglu", torch.nn.functional.silu), ("geglu", torch.nn.functional.gelu)):
    operator = getattr(operators, name)
    check_current_stream(operator, activation)
    for dtype in (torch.float32, torch.float64):
        check_values_and_gradients(operator, activation, dtype)
    assert torch.autograd.gradcheck(operator, inputs(torch.float64, 5, 7))
    check_edges(operator)
    print("ok", name)
