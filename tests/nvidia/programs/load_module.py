"""Loads a fat binary with the driver API, launches `kernel` and prints what it wrote."""

import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")


def call(name, *args):
    status = getattr(driver, name)(*args)
    if status != 0:
        sys.exit(f"{name} gave {status}")


context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
values = (ctypes.c_uint * 4)()
size = ctypes.c_size_t(ctypes.sizeof(values))
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoad", ctypes.byref(module), sys.argv[1].encode())
call("cuModuleGetFunction", ctypes.byref(kernel), module, b"kernel")
call("cuMemAlloc_v2", ctypes.byref(memory), size)
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
call("cuLaunchKernel", kernel, 1, 1, 1, len(values), 1, 1, 0, None, arguments, None)
call("cuMemcpyDtoH_v2", values, memory, size)
print(*values)
