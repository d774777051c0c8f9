; OPTIONS: mode=object
; An open function gets its LDS address from the link, and the access gets the variable's alignment.
; CHECK: \22lds\22:\22__fatlink_lds.0\22
; CHECK-LABEL: define {{.*}}@open(
; CHECK: call i32 @llvm.amdgcn.reloc.constant(
; CHECK: store i32 1, ptr addrspace(3) %{{.*}}, align 16
; CHECK-LABEL: define {{.*}}@closed(
; CHECK-NOT: reloc.constant
; CHECK: store i32 2, ptr addrspace(3) @tile
@tile = addrspace(3) global [8 x i32] undef, align 4

define void @open() {
  store i32 1, ptr addrspace(3) @tile, align 4
  ret void
}

define amdgpu_kernel void @closed() {
  store i32 2, ptr addrspace(3) @tile, align 4
  ret void
}
