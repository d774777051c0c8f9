; OPTIONS: mode=bitcode
; The code generator calls each constructor as a function, so none may stay a kernel.
; CHECK: define internal void @construct(
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @construct, ptr null }]

@value = addrspace(1) global i32 0

define internal amdgpu_kernel void @construct() {
  store i32 1, ptr addrspace(1) @value
  ret void
}
