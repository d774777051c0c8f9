file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fatlink ${sources})
target_link_libraries(fatlink PRIVATE fatlink_core)
set_target_properties(fatlink PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
