# The driver finds its data at ../share/fatlink, so the build directory mirrors an install.

set(share "${PROJECT_BINARY_DIR}/share/fatlink")
file(MAKE_DIRECTORY "${share}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/gen" "${share}/gen" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/amdgpu/plugin" "${share}/plugin" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/inspect/page" "${share}/page" SYMBOLIC)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(fatlinkConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# pip unpacks a wheel's data directory into the environment's own prefix.
set(root "")
if(SKBUILD)
  set(root "${SKBUILD_DATA_DIR}/")
endif()

install(TARGETS fatlink RUNTIME DESTINATION "${root}bin")
if(TARGET fatlink-remote)
  install(TARGETS fatlink-remote RUNTIME DESTINATION "${root}bin")
endif()
install(DIRECTORY gen/fatlink DESTINATION "${root}share/fatlink/gen" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY src/amdgpu/plugin src/inspect/page DESTINATION "${root}share/fatlink")
install(DIRECTORY cmake/ DESTINATION "${root}lib/cmake/fatlink" PATTERN build EXCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/fatlinkConfigVersion.cmake"
  DESTINATION "${root}lib/cmake/fatlink")
install(FILES "${PROJECT_BINARY_DIR}/driver/fatlink.1" DESTINATION "${root}share/man/man1")
install(FILES "${PROJECT_BINARY_DIR}/driver/fatlink.bash" RENAME fatlink
  DESTINATION "${root}share/bash-completion/completions")
install(FILES LICENSE DESTINATION "${root}share/doc/fatlink")
# The copy that another project builds with has no manual.
install(FILES README.md CHANGELOG.md DESTINATION "${root}share/doc/fatlink" OPTIONAL)
install(DIRECTORY docs DESTINATION "${root}share/doc/fatlink" OPTIONAL)
