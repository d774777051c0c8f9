# fatlink_add_library has already had the driver try the toolchain.
set(CMAKE_FATLINK_COMPILER_WORKS 1)
