; OPTIONS: mode=bitcode
; HIP's weak stubs are dropped where nothing calls them, and the user's weak functions stay.
; CHECK-NOT: @__cxa_pure_virtual
; CHECK: define weak void @users_own(
; CHECK: define linkonce_odr void @__assert_fail(
define weak void @__cxa_pure_virtual() { ret void }

define weak void @users_own() {
  call void @__assert_fail()
  ret void
}

define weak void @__assert_fail() { ret void }
