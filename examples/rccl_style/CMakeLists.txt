# Sources laid out as for RCCL's device linker, built unchanged. AMD only.
cmake_minimum_required(VERSION 3.25)
project(rccl_style CXX)
find_package(fatlink REQUIRED)

fatlink_add_library(collectives STATIC
  SOURCES src/dispatch.cpp
  MANIFEST generated/specialized_files.txt
  MANIFEST_SOURCE_DIR generated/specialized
  WRAPPER_KERNELS "ncclDevKernel_*_Specialized")
target_include_directories(collectives PRIVATE src)

add_executable(app src/main.cpp)
target_link_libraries(app PRIVATE collectives)
