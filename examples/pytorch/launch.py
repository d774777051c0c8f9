"""Turns generated C launchers into PyTorch operators. operators.py, from the spec, calls this."""

import ctypes
from pathlib import Path

import torch
from torch.library import CustomOpDef

kernels = ctypes.CDLL(str(Path(__file__).with_name("libgated.so")))
kernels.gated_status_text.restype = ctypes.c_char_p

Results = torch.Tensor | tuple[torch.Tensor, ...]


def launch(launcher: str, tensors: list[torch.Tensor]) -> None:
    """Queues the kernel on the current stream of the tensors' device."""
    with torch.cuda.device(tensors[0].device):
        status = kernels[launcher](
            *(ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors),
            ctypes.c_size_t(tensors[0].numel()),
            ctypes.c_void_p(torch.cuda.current_stream().cuda_stream),
        )
    if status != 0:
        raise RuntimeError(f"{launcher}: {kernels.gated_status_text(status).decode()}")


def define(name: str, schema: str, outputs: int, launchers: dict[torch.dtype, str]) -> CustomOpDef:
    """Registers torch.ops.gated.<name>, which chooses a launcher by the inputs' dtype."""

    def allocate(*inputs: torch.Tensor) -> Results:
        if len({(each.shape, each.dtype, each.device) for each in inputs}) > 1:
            raise ValueError(f"{name}: the tensors must agree in shape, dtype and device")
        if inputs[0].dtype not in launchers:
            raise TypeError(f"{name}: no kernel for {inputs[0].dtype}")
        results = tuple(inputs[0].new_empty(inputs[0].shape) for _ in range(outputs))
        return results if outputs > 1 else results[0]

    def run(*inputs: torch.Tensor) -> Results:
        results = allocate(*inputs)
        written = results if isinstance(results, tuple) else (results,)
        launch(launchers[inputs[0].dtype], [*(each.contiguous() for each in inputs), *written])
        return results

    operator = torch.library.custom_op(
        f"gated::{name}", run, mutates_args=(), device_types="cuda", schema=schema
    )
    operator.register_fake(allocate)
    return operator


def differentiable(forward: CustomOpDef, backward: CustomOpDef) -> CustomOpDef:
    forward.register_autograd(
        lambda ctx, dy: backward(dy, *ctx.saved_tensors),
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    return forward
