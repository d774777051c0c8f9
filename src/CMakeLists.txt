file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
set(script "${PROJECT_SOURCE_DIR}/cmake/build/SourceDigests.cmake")
add_custom_command(OUTPUT source_digests.cpp VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCES=${CMAKE_CURRENT_SOURCE_DIR}" -DOUTPUT=source_digests.cpp
    -P "${script}"
  DEPENDS ${sources} ${headers} "${script}")
list(FILTER sources EXCLUDE REGEX "/(amdgpu/plugin|remote|remote/grpc)/[^/]*$")
add_library(fatlink_core STATIC ${sources} source_digests.cpp)
set_property(TARGET fatlink_core PROPERTY UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  string(REGEX MATCH "^(amdgpu/(link|compile)|[a-z]+)" group "${name}")
  string(REGEX REPLACE "^(elf|compile|vendors?)$" core group "${group}")
  string(REGEX REPLACE "^store$" action group "${group}")
  string(MAKE_C_IDENTIFIER "${group}" group)
  set_property(SOURCE "${source}" PROPERTY UNITY_GROUP "${group}")
endforeach()
# Without the unity build, most of the time would go into parsing these again and again.
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(fatlink_core PUBLIC <algorithm> <chrono> <filesystem> <functional>
    <future> <map> <memory> <optional> <set> <string> <vector> <fmt/core.h> <llvm/ADT/StringRef.h>)
endif()
target_include_directories(fatlink_core PUBLIC .)
target_link_libraries(fatlink_core PUBLIC fatlink_dependencies)
set_source_files_properties(support/installation.cpp PROPERTIES
  COMPILE_DEFINITIONS FATLINK_VERSION="${PROJECT_VERSION}")

add_subdirectory(remote)

# The driver builds the plugin for each compiler that it meets. This target only gives editors and
# linters a command for it.
add_library(fatlink_plugin OBJECT EXCLUDE_FROM_ALL amdgpu/plugin/plugin.cpp)
target_include_directories(fatlink_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
