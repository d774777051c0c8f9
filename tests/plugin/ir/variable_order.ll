; OPTIONS: mode=stock
; The variables that host code names come in the order of their names.
; CHECK: @a =
; CHECK-NEXT: @b =
@b = addrspace(1) externally_initialized global i32 0
@a = addrspace(1) externally_initialized global i32 0
