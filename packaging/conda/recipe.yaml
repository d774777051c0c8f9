# Builds the checkout that holds this file. docs/install.md gives the command.
context:
  project: ${{ load_from_file("../../CMakeLists.txt") | split("project(fatlink VERSION ") | last }}
  version: ${{ project | split(" ") | first }}

package:
  name: fatlink
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - >-
      cmake -G Ninja -B build/conda $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DLLVM_DIR="$PREFIX/lib/cmake/llvm"
      -DFATLINK_STATIC=OFF -DFATLINK_GRPC=OFF -DFATLINK_BUILD_TESTS=OFF
    - cmake --build build/conda -j "$CPU_COUNT"
    - cmake --install build/conda --strip

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.25
    - ninja
  host:
    - fmt
    - libcurl >=7.75
    - llvmdev >=19
    - lz4-c
    - zlib
    - zstd
  run:
    - python >=3.9
  # fatlink takes only headers and static libraries from these.
  ignore_run_exports:
    from_package:
      - fmt
      - llvmdev

tests:
  - package_contents:
      bin: [fatlink, fatlink-remote]
      files:
        - lib/cmake/fatlink/launcher.cmake
        - share/bash-completion/completions/fatlink
        - share/man/man1/fatlink.1
  - files:
      source: [examples/find_package/]
    requirements:
      run:
        - ${{ compiler("cxx") }}
        - cuda-nvcc
    script:
      - fatlink --version | grep -Fx "fatlink ${{ version }}"
      - cd examples/find_package
      - export FATLINK_CACHE_DIR="$PWD/cache"
      - fatlink verify nvcc -arch=sm_80 -dc hello.cu | grep '^alike'

about:
  summary: Compiler launcher and device linker that builds HIP and CUDA code faster
  description: |
    fatlink stands in front of amdclang++, hipcc, clang++ or nvcc, or builds a
    kernel library through CMake. It compiles only what an edit has changed, and
    it schedules the work by memory. It uses the GPU compiler that is installed.
  license: Apache-2.0 WITH LLVM-exception
  license_file: LICENSE
