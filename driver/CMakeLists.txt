file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fatlink ${sources})
target_link_libraries(fatlink PRIVATE fatlink_core)
target_link_options(fatlink PRIVATE ${FATLINK_RUNTIME_FLAGS})
set_target_properties(fatlink PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_custom_command(OUTPUT fatlink.1 fatlink.bash
  COMMAND fatlink --man-page > fatlink.1
  COMMAND fatlink --bash-completion > fatlink.bash
  DEPENDS fatlink)
add_custom_target(fatlink_help ALL DEPENDS fatlink.1 fatlink.bash)
