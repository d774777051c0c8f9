# shellcheck shell=bash
# Installs the compiler wrappers of other projects, which the tests put the launcher in front of.
: "${toolchain:?}"

# real_hipcc DIR: AMD's hipcc needs sid's C library, which came with that suite's LLVM.
real_hipcc() {
  local libraries
  libraries=$toolchain/llvm-23/usr/lib/$(gcc -print-multiarch)
  sid_unpack "$1" hipcc
  patchelf --set-interpreter "$libraries"/ld-linux*.so.? "$1/usr/bin/hipcc"
  patchelf --force-rpath --set-rpath "$libraries" "$1/usr/bin/hipcc"
}

# kokkos_wrapper DIR: Debian ships nvcc_wrapper only in Kokkos's source package.
kokkos_wrapper() {
  mkdir -p "$1"
  (cd "$1" && sid_apt deb-src source --download-only kokkos >/dev/null &&
    tar -xf kokkos_*.orig.tar.?z --strip-components=1 --wildcards '*/bin/nvcc_wrapper' &&
    rm kokkos_*)
}
