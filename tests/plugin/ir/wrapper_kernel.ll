; OPTIONS: mode=object wrapper-kernels=wrapper_*
; A wrapper kernel lends its bounds and is dropped, and the file's LDS may then be defined again.
; CHECK: \22linkage\22:\22weak\22,\22name\22:\22tile\22
; CHECK-NOT: @wrapper_one
; CHECK: define {{.*}}@work() [[WORK:#[0-9]+]]
; CHECK-NOT: @wrapper_one
; CHECK: attributes [[WORK]] = {{.*}}"amdgpu-flat-work-group-size"="1,128"
@tile = addrspace(3) global i32 undef

define void @work() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}

define amdgpu_kernel void @wrapper_one() "amdgpu-flat-work-group-size"="1,128" {
  call void @work()
  ret void
}
