"""Asks AMD's code object manager, which the HIP runtime uses, what a fat binary holds."""

import contextlib
import ctypes
import functools
import os
from ctypes import byref, c_char_p, c_size_t, c_uint64

DATA_KIND_EXECUTABLE, DATA_KIND_FATBIN = 0x8, 0x10


class CodeObjectInfo(ctypes.Structure):
    _fields_ = (("isa", c_char_p), ("size", c_size_t), ("offset", c_uint64))


@functools.cache
def library():
    return ctypes.CDLL(os.environ.get("ROCM_PATH", "/opt/rocm") + "/lib/libamd_comgr.so")


def call(name, *args):
    status = getattr(library(), f"amd_comgr_{name}")(*args)
    assert status == 0, f"amd_comgr_{name} returned {status}"


def result_of(name, *args):
    """For functions whose last argument receives a handle or a size."""
    result = c_uint64()
    call(name, *args, byref(result))
    return result


@contextlib.contextmanager
def data_object(kind, contents):
    data = result_of("create_data", kind)
    call("set_data", data, c_size_t(len(contents)), contents)
    yield data
    call("release_data", data)


def find_image(fatbin, target):
    info = CodeObjectInfo(f"amdgcn-amd-amdhsa--{target}".encode())
    with data_object(DATA_KIND_FATBIN, fatbin) as data:
        call("lookup_code_object", data, byref(info), c_size_t(1))
    return fatbin[info.offset : info.offset + info.size]


def text_of(node):
    size = c_size_t(4096)
    text = ctypes.create_string_buffer(size.value)
    call("get_metadata_string", node, byref(size), None)
    call("get_metadata_string", node, byref(size), text)
    return text.value.decode()


def kernel_names(image):
    with data_object(DATA_KIND_EXECUTABLE, image) as data:
        kernels = result_of(
            "metadata_lookup", result_of("get_data_metadata", data), b"amdhsa.kernels"
        )
        count = result_of("get_metadata_list_size", kernels).value
        entries = [result_of("index_list_metadata", kernels, c_size_t(i)) for i in range(count)]
        return [text_of(result_of("metadata_lookup", entry, b".name")) for entry in entries]
