// HIP 6.4's headers read this macro, which clang 22 no longer defines. A builtin exists only where
// the target has its feature, so the test follows -mwavefrontsize64 and each --offload-arch.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_ballot_w32)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif
