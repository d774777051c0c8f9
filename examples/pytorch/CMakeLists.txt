cmake_minimum_required(VERSION 3.25)
project(gated LANGUAGES CXX)

find_package(fatlink REQUIRED)
fatlink_add_library(gated SHARED SPEC spec.py)

get_target_property(generated gated FATLINK_GENERATED_DIR)
install(TARGETS gated LIBRARY DESTINATION gated)
install(FILES launch.py "${generated}/operators.py" DESTINATION gated)
