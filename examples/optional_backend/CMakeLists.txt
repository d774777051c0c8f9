cmake_minimum_required(VERSION 3.25)
project(runtime LANGUAGES CXX)

option(USE_CUDA "Build the CUDA back end" OFF)
option(USE_ROCM "Build the ROCm back end" OFF)
set(CUDA_ARCHS "80;90-real" CACHE STRING "Architectures of the CUDA back end")
set(ROCM_ARCHS "gfx942;gfx1100" CACHE STRING "Architectures of the ROCm back end")

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_library(runtime SHARED runtime.cpp)
target_include_directories(runtime PUBLIC .)

function(add_gpu_backend name)
  find_package(fatlink REQUIRED)
  find_library(ACTIVATIONS_${name} activations_${name} REQUIRED
    HINTS "${CMAKE_CURRENT_SOURCE_DIR}/third_party")
  fatlink_add_library(runtime_${name} OBJECT
    ARCHS ${ARGN}
    SOURCES gpu_backend.cu
    DEVICE_SOURCES gpu_residual.cu
    DEVICE_LIBRARIES "${ACTIVATIONS_${name}}")
  target_link_libraries(runtime PRIVATE runtime_${name})
endfunction()

if(USE_CUDA)
  add_gpu_backend(cuda ${CUDA_ARCHS})
endif()
if(USE_ROCM)
  add_gpu_backend(rocm ${ROCM_ARCHS})
endif()

add_executable(run_backends main.cpp)
target_link_libraries(run_backends PRIVATE runtime)
