# The libraries behind the driver, as the target fatlink_dependencies. By default all are linked
# statically, so that the executable runs where none of them is installed.

file(GLOB llvm_hints /usr/lib/llvm-*)
list(SORT llvm_hints COMPARE NATURAL ORDER DESCENDING)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_hints} "$ENV{ROCM_PATH}/lib/llvm" /opt/rocm/lib/llvm)
if(LLVM_PACKAGE_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "fatlink needs the libraries of LLVM 19 or later, and found "
    "${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}. Run tools/setup, or set LLVM_DIR.")
endif()
find_package(fmt REQUIRED)

if(FATLINK_STATIC)
  set(suffix .a)
  set(FATLINK_RUNTIME_FLAGS -static-libstdc++ -static-libgcc)
else()
  set(suffix .so)
endif()
find_library(FATLINK_ZLIB libz${suffix} REQUIRED)
find_library(FATLINK_ZSTD libzstd${suffix} REQUIRED)
find_library(FATLINK_LZ4 liblz4${suffix} REQUIRED)

# LLVM's package names the shared compression libraries, and solvers that fatlink never calls.
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
  LLVMDemangle "${FATLINK_ZLIB}" "${FATLINK_ZSTD}" pthread dl)

add_library(fatlink_dependencies INTERFACE)
target_include_directories(fatlink_dependencies SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(fatlink_dependencies INTERFACE LLVMObject "${FATLINK_LZ4}" fmt::fmt-header-only)
target_link_options(fatlink_dependencies INTERFACE LINKER:--gc-sections)
