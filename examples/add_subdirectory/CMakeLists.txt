cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

add_subdirectory(third_party/fatlink)

set(src ../find_package)  # The same program.
fatlink_add_library(hello STATIC SOURCES ${src}/hello.cu DEVICE_SOURCES ${src}/answer.cu)

add_executable(app ${src}/main.cpp)
target_link_libraries(app PRIVATE hello)
