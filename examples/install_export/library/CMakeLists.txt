cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

find_package(fatlink REQUIRED)

set(src ../../find_package)  # The same kernels.
fatlink_add_library(hello SOURCES ${src}/hello.cu DEVICE_SOURCES ${src}/answer.cu)
target_sources(hello PUBLIC FILE_SET HEADERS FILES hello.h)

install(TARGETS hello EXPORT helloConfig FILE_SET HEADERS)
install(EXPORT helloConfig NAMESPACE hello:: DESTINATION lib/cmake/hello)
