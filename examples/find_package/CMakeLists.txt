cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

find_package(fatlink REQUIRED)

fatlink_add_library(hello STATIC SOURCES hello.cu DEVICE_SOURCES answer.cu)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE hello)
