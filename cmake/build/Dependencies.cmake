# The libraries behind the driver, as the target fatlink_dependencies. All are linked statically,
# so that the executable runs where none of them is installed.

file(GLOB llvm_hints /usr/lib/llvm-*)
list(SORT llvm_hints COMPARE NATURAL ORDER DESCENDING)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_hints} "$ENV{ROCM_PATH}/lib/llvm" /opt/rocm/lib/llvm)
if(LLVM_PACKAGE_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "fatlink needs the libraries of LLVM 19 or later, and found "
    "${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}. Run tools/setup, or set LLVM_DIR.")
endif()
find_package(fmt REQUIRED)

# LLVM's package names the shared compression libraries, and solvers that fatlink never calls.
find_library(FATLINK_ZLIB libz.a REQUIRED)
find_library(FATLINK_ZSTD libzstd.a REQUIRED)
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES
  LLVMDemangle "${FATLINK_ZLIB}" "${FATLINK_ZSTD}" pthread dl)

find_library(FATLINK_LZ4 liblz4.a REQUIRED)

add_library(fatlink_dependencies INTERFACE)
target_include_directories(fatlink_dependencies SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(fatlink_dependencies INTERFACE LLVMObject "${FATLINK_LZ4}" fmt::fmt-header-only)
target_link_options(fatlink_dependencies INTERFACE LINKER:--gc-sections)
