"""What the pytest files share. It needs only the standard library and pytest.

workspace     a test's directory: write sources, run fatlink, g++ and GPU programs in it
cmake         a consumer project of the installed package
toolchain     the installed fatlink, the compilers and the LLVM tools
gpu           how to run a program for an architecture
code_object   the symbols, kernel descriptors and metadata of an AMD ELF
"""
