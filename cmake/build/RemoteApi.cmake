# Bazel's remote API as the target fatlink_remote_api, if gRPC and the API's definitions are found.

option(FATLINK_GRPC "Reach farms and caches through gRPC, if it is installed" ON)
if(NOT FATLINK_GRPC)
  return()
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(FATLINK_GRPC_LIBRARIES QUIET IMPORTED_TARGET grpc++ protobuf libcrypto)
endif()
find_program(FATLINK_PROTOC protoc)
find_program(FATLINK_GRPC_PLUGIN grpc_cpp_plugin)
set(debian /usr/src/bazel-bootstrap/third_party)
find_path(FATLINK_REMOTE_APIS build/bazel/remote/execution/v2/remote_execution.proto
  HINTS "${debian}/remoteapis")
find_path(FATLINK_GOOGLEAPIS google/bytestream/bytestream.proto HINTS "${debian}/googleapis")
if(NOT (FATLINK_GRPC_LIBRARIES_FOUND AND FATLINK_PROTOC AND FATLINK_GRPC_PLUGIN
    AND FATLINK_REMOTE_APIS AND FATLINK_GOOGLEAPIS))
  message(STATUS "fatlink will not reach farms or caches through gRPC, which needs pkg-config, "
    "libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc and bazel-bootstrap-source.")
  return()
endif()

set(services build/bazel/remote/execution/v2/remote_execution google/bytestream/bytestream
  google/longrunning/operations)
set(messages ${services} build/bazel/semver/semver google/api/annotations google/api/http
  google/rpc/error_details google/rpc/status)
# Later versions of the definitions import these.
foreach(name google/api/client google/api/field_behavior google/api/launch_stage)
  if(EXISTS "${FATLINK_GOOGLEAPIS}/${name}.proto")
    list(APPEND messages ${name})
  endif()
endforeach()

set(generated "${PROJECT_BINARY_DIR}/generated")
list(TRANSFORM messages APPEND .proto OUTPUT_VARIABLE message_files)
list(TRANSFORM services APPEND .proto OUTPUT_VARIABLE service_files)
list(TRANSFORM messages REPLACE "(.+)" "${generated}/\\1.pb.cc")
list(TRANSFORM services REPLACE "(.+)" "${generated}/\\1.grpc.pb.cc")
set(protoc "${FATLINK_PROTOC}" "-I${FATLINK_REMOTE_APIS}" "-I${FATLINK_GOOGLEAPIS}")
add_custom_command(OUTPUT ${messages} ${services} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${generated}"
  COMMAND ${protoc} "--cpp_out=${generated}" ${message_files}
  COMMAND ${protoc} "--grpc_out=${generated}" "--plugin=protoc-gen-grpc=${FATLINK_GRPC_PLUGIN}"
    ${service_files}
  DEPENDS "${FATLINK_PROTOC}" "${FATLINK_GRPC_PLUGIN}")

# Optimising this code would double the time to build it, and it is never what a build waits for.
add_library(fatlink_remote_api STATIC ${messages} ${services})
set_target_properties(fatlink_remote_api PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_compile_options(fatlink_remote_api PRIVATE -w -O0)
target_include_directories(fatlink_remote_api SYSTEM PUBLIC "${generated}")
target_link_libraries(fatlink_remote_api PUBLIC PkgConfig::FATLINK_GRPC_LIBRARIES)
