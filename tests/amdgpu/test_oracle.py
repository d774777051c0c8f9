"""The oracle must object to a descriptor that is wrong by the least amount."""

import struct

import pytest

from amdgpu import linking
from amdgpu.oracle import rules
from support import toolchain
from support.code_object import CodeObject
from support.workspace import Workspace

# Stock clang builds this alone, so these tests hold whatever fatlink does. The demanding function
# is two calls away, and its caller's frame lies below its own.
SOURCE = """
    #include "device.h"
    extern "C" {
    __shared__ unsigned first[64], second[64];
    __device__ NOINLINE unsigned last(unsigned x) {
      volatile unsigned frame[64];
      frame[63] = x;
      USE_VGPR(51, x);
      USE_SGPR(77, x);
    #ifdef __gfx942__
      USE_AGPR(19, x);
    #endif
      MARK_LDS(1, first, CLAIMED_SIZE);
      MARK_LDS(2, second, CLAIMED_SIZE);
      return x + frame[63];
    }
    __device__ NOINLINE unsigned middle(unsigned x) {
      volatile unsigned frame[100];
      frame[x] = x;
      return last(x) + frame[x];
    }
    __global__ void kernel(unsigned* out) { *out = middle(*out); }
    }
"""
LDS, STACK, RSRC3, RSRC1, RSRC2 = 0, 4, 44, 48, 52  # Offsets in the descriptor.


def stock_build(ws, arch, claimed_size=256):
    source = ws.write("stock.cu", SOURCE)
    flags = ["-O2", f"-DCLAIMED_SIZE={claimed_size}", *linking.BARE]
    ws.run(toolchain.hipcxx(), *linking.device_only(arch), *flags, source, "-o", f"{arch}.elf")
    return CodeObject(ws / f"{arch}.elf")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("stock"))
    return {arch: stock_build(ws, arch) for arch in ("gfx942", "gfx1030", "gfx1201")}


def lowered(ws, code, field, amount):
    data = bytearray(code.data)
    offset = code.file_offset(code.kernel("kernel").descriptor_address) + field
    struct.pack_into("<I", data, offset, struct.unpack_from("<I", data, offset)[0] - amount)
    (ws / "lowered.elf").write_bytes(data)
    return CodeObject(ws / "lowered.elf")


def test_finds_what_the_compiler_found(stock):
    for code in stock.values():
        needs, kernel = rules.check(code)["kernel"], code.kernel("kernel")
        assert needs.functions == {"kernel", "middle", "last"}
        assert (needs.vgprs, needs.sgprs) == (52, 78)
        assert kernel.stack - 32 <= needs.stack <= kernel.stack
        assert {(use.address, use.size) for use in needs.lds} == {(0, 256), (256, 256)}


@pytest.mark.parametrize(
    ("arch", "field", "amount", "complaint"),
    [
        ("gfx942", RSRC1, 1, "VGPR count is 64, but 72 are needed"),
        ("gfx1030", RSRC1, 1, "VGPR count is 48, but 52 are needed"),
        ("gfx1201", RSRC1, 1, "VGPR count is 48, but 52 are needed"),
        ("gfx942", RSRC1, 1 << 6, "SGPR count is 80, but 84 are needed"),
        ("gfx942", RSRC3, 1, "accum_offset is 48, but 52 are needed"),
        ("gfx942", STACK, 48, "the stack is"),
        ("gfx1030", STACK, 48, "the stack is"),
        ("gfx1201", STACK, 4, "private_segment_fixed_size is .* but the descriptor says"),
        ("gfx1201", RSRC2, 1, "private segment is not enabled"),
        ("gfx1030", LDS, 1, "LDS size is 511, but 512 are needed"),
    ],
)
def test_objects_to_a_short_descriptor(ws, stock, arch, field, amount, complaint):
    with pytest.raises(AssertionError, match=complaint):
        rules.check(lowered(ws, stock[arch], field, amount))


def test_objects_to_overlapping_lds(ws):
    """Each variable claims a byte more than the compiler gave it."""
    with pytest.raises(AssertionError, match="LDS overlaps"):
        rules.check(stock_build(ws, "gfx1100", claimed_size=257))
