cmake_minimum_required(VERSION 3.25)

if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(cmake/build/Bootstrap.cmake)
  return()
endif()

project(fatlink VERSION 0.2.0 LANGUAGES C CXX)

option(FATLINK_BUILD_TESTS "Build the unit tests, if GoogleTest is installed" ON)
option(FATLINK_STATIC "Link the compression libraries and the C++ library statically" ON)
# Most of a source's compile time goes into LLVM's headers.
option(CMAKE_UNITY_BUILD "Compile the sources of each directory as one" ON)

set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections)

include(cmake/build/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(driver)
include(cmake/build/Install.cmake)
include(cmake/build/Package.cmake)

find_package(GTest QUIET)
if(FATLINK_BUILD_TESTS AND GTest_FOUND)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
