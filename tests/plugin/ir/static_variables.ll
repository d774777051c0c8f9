; OPTIONS: mode=bitcode
; A static variable gets its source's id, and a use under its earlier name finds it again.
; CHECK-NOT: @early = external
; CHECK: @counter.static.abc = internal
; CHECK: store i32 1, ptr addrspace(1) @counter.static.abc
; CHECK: store i32 2, ptr addrspace(1) @early.static.abc
@early = external addrspace(1) global i32
@early.static.abc = addrspace(1) global i32 0
@counter = internal addrspace(1) global i32 0
@__hip_cuid_abc = addrspace(1) global i8 0

define void @user() {
  store i32 1, ptr addrspace(1) @counter
  store i32 2, ptr addrspace(1) @early
  ret void
}
