cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

set(FATLINK_URL "" CACHE STRING "The git URL of fatlink")
set(FATLINK_TAG main CACHE STRING "Its tag or commit")

include(FetchContent)
FetchContent_Declare(fatlink GIT_REPOSITORY "${FATLINK_URL}" GIT_TAG "${FATLINK_TAG}")
FetchContent_MakeAvailable(fatlink)

set(src ../find_package)  # The same program.
fatlink_add_library(hello STATIC SOURCES ${src}/hello.cu DEVICE_SOURCES ${src}/answer.cu)

add_executable(app ${src}/main.cpp)
target_link_libraries(app PRIVATE hello)
