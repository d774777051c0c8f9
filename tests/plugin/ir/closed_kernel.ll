; OPTIONS: mode=object
; A closed kernel calls a private copy, and an open one keeps the exported function.
; CHECK-LABEL: define {{.*}}void @shared(
; CHECK-LABEL: define {{.*}}@closed(
; CHECK: call void @shared.private(
; CHECK-LABEL: define {{.*}}@open(
; CHECK: call void @shared(
; CHECK: define internal void @shared.private(
declare void @elsewhere()

define void @shared() { ret void }

define amdgpu_kernel void @closed() {
  call void @shared()
  ret void
}

define amdgpu_kernel void @open() {
  call void @shared()
  call void @elsewhere()
  ret void
}
