# shellcheck shell=bash
# Unpacks AMD's hipcc, which the tests put the launcher in front of.
: "${toolchain:?}"

# real_hipcc DIR: it needs sid's C library, which came with that suite's LLVM.
real_hipcc() {
  local libraries
  libraries=$toolchain/llvm-23/usr/lib/$(gcc -print-multiarch)
  sid_unpack "$1" hipcc
  patchelf --set-interpreter "$libraries"/ld-linux*.so.? "$1/usr/bin/hipcc"
  patchelf --force-rpath --set-rpath "$libraries" "$1/usr/bin/hipcc"
}
