; OPTIONS: mode=rename rename=0123,abcd -O2
; The id changes in symbols and their groups. It stays in data, and nothing is optimised.
; CHECK: $k.intern.abcd = comdat any
; CHECK: c"k.intern.0123"
; CHECK: define {{.*}}@k.intern.abcd() comdat
; CHECK-NEXT: alloca
$k.intern.0123 = comdat any
@name = addrspace(4) constant [13 x i8] c"k.intern.0123"

define weak_odr amdgpu_kernel void @k.intern.0123() comdat {
  %unused = alloca i32, addrspace(5)
  ret void
}
