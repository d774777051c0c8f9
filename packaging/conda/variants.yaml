# conda-forge's own pins take the place of the first three.
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
# Older system roots lack the headers of Linux 5.7.
c_stdlib_version: ["2.34"]
