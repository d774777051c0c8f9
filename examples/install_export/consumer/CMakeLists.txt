cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(hello REQUIRED)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE hello::hello)
