; OPTIONS: mode=object max-threads=256
; An open function takes the bound. A kernel keeps its own, and one without any gets the default.
; CHECK: define {{.*}}@callee() [[CALLEE:#[0-9]+]]
; CHECK: define {{.*}}@bounded() [[BOUNDED:#[0-9]+]]
; CHECK: define {{.*}}@unbounded() [[UNBOUNDED:#[0-9]+]]
; CHECK: attributes [[CALLEE]] = {{.*}}"amdgpu-flat-work-group-size"="1,256"
; CHECK: attributes [[BOUNDED]] = {{.*}}"amdgpu-flat-work-group-size"="1,64"
; CHECK: attributes [[UNBOUNDED]] = {{.*}}"amdgpu-flat-work-group-size"="1,1024"
define void @callee() { ret void }
define amdgpu_kernel void @bounded() "amdgpu-flat-work-group-size"="1,64" { ret void }
define amdgpu_kernel void @unbounded() "amdgpu-flat-work-group-size"="1,1023" { ret void }
