# `cpack` in the build directory writes an archive and a .deb into its directory `packages`.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "fatlink-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler launcher and device linker for HIP and CUDA")
set(CPACK_PACKAGE_DESCRIPTION
  "fatlink makes HIP and CUDA code build and rebuild faster. It stands in front of the\n\
compiler, or builds a library through CMake. It uses the ROCm or CUDA compiler that is installed.")
set(CPACK_PACKAGE_VENDOR "The fatlink authors")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.9), binutils")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake (>= 3.25)")
include(CPack)
