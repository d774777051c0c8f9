; OPTIONS: mode=object
; An inline function becomes a private copy. If its address is taken, that stays the original's.
; CHECK: @table = {{.*}}ptr @taken{{$|,}}
; CHECK-DAG: define internal void @called(
; CHECK-DAG: define internal void @taken.private(
; CHECK-DAG: define linkonce_odr {{.*}}void @taken(
@table = addrspace(1) global ptr @taken

define linkonce_odr void @called() { ret void }
define linkonce_odr void @taken() { ret void }

define void @user() {
  call void @called()
  call void @taken()
  ret void
}
