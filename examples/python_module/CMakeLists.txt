cmake_minimum_required(VERSION 3.25)
project(activations LANGUAGES CXX)

find_package(fatlink REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

foreach(name relu square)
  fatlink_add_library(${name}_kernels SHARED SOURCES apply.cu DEVICE_SOURCES ${name}.cu)
  target_compile_definitions(${name}_kernels PUBLIC MODULE=${name})
  target_compile_options(${name}_kernels PRIVATE -fvisibility=hidden)
  target_include_directories(${name}_kernels SYSTEM PUBLIC "${DLPACK_INCLUDE_DIR}")

  pybind11_add_module(${name} NO_EXTRAS module.cpp)
  target_link_libraries(${name} PRIVATE ${name}_kernels)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${name} ${name}_kernels LIBRARY DESTINATION activations)
endforeach()
