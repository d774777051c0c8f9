# shellcheck shell=bash
# Writes .toolchain/env.sh from whatever is installed.
: "${toolchain:?}"

shell_quote() { printf "'%s'" "${1//\'/\'\\\'\'}"; }

# set_path VARIABLE PATH and prepend_path VARIABLE PATH print a line of env.sh if PATH exists.
set_path() { [[ ! -e $2 ]] || echo "export $1=$(shell_quote "$2")"; }

prepend_path() {
  [[ -e $2 ]] || return 0
  local dir
  dir=$(shell_quote "$2")
  echo "case :\${$1:-}: in *:$dir:*) ;; *) export $1=$dir\"\${$1:+:\$$1}\" ;; esac"
}

hip_env() {
  local rocm=$1
  set_path ROCM_PATH "$rocm"
  set_path HIPCXX "$rocm/bin/amdclang++"
  prepend_path LIBRARY_PATH "$rocm/lib"
  prepend_path LD_LIBRARY_PATH "$rocm/lib"
}

cuda_env() {
  local nvcc=$1 bin runtime
  set_path CUDACXX "$nvcc"
  # The nvcc on the PATH may be a script, so the real one is asked where it is.
  bin=$("$nvcc" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p') || true
  for runtime in "$bin"/../{lib64,lib}/libcudart_static.a; do
    [[ -e $runtime ]] || continue
    prepend_path LIBRARY_PATH "$(dirname "$(realpath "$runtime")")"
    return
  done
}

test_env() {
  set_path FATLINK_TEST_HIPCXX_19 "$toolchain/rocm-19/bin/amdclang++"
  set_path FATLINK_TEST_HIPCXX_22 "$toolchain/rocm-22/bin/amdclang++"
  set_path FATLINK_TEST_HIPCXX_23 "$toolchain/rocm-23/bin/amdclang++"
  set_path FATLINK_TEST_HIPCC "$toolchain/hipcc/usr/bin/hipcc"
  set_path FATLINK_TEST_NVCC_WRAPPER "$toolchain/kokkos/usr/bin/nvcc_wrapper"
  set_path FATLINK_TEST_PACKAGING "$toolchain/packaging/bin"
  set_path FATLINK_TEST_MINIO "$toolchain/servers/bin/minio"
  set_path FATLINK_TEST_SCCACHE "$toolchain/servers/bin/sccache"
  set_path FATLINK_TEST_ACTIONLINT "$toolchain/servers/bin/actionlint"
  set_path FATLINK_TEST_BUILDBOX "$(echo "$toolchain"/farm/lib/*/site-packages/buildstream/subprojects/buildbox)"
  prepend_path PATH "$toolchain/cuda-tools/bin"
  prepend_path PATH "$toolchain/venv/bin"
}

# write_env ROCM NVCC: either may be empty.
write_env() {
  {
    echo "# Written by tools/setup."
    set_path LLVM_DIR /usr/lib/llvm-22/lib/cmake/llvm
    hip_env "${1:-$toolchain/rocm-19}"
    [[ -z $2 ]] || cuda_env "$2"
    test_env
  } >"$toolchain/env.sh.new"
  mv "$toolchain/env.sh.new" "$toolchain/env.sh"
}
