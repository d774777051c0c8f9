"""Judges a linked AMD code object by its machine code. It uses nothing that fatlink recorded.

disassembly   functions and their instructions, from llvm-objdump
values        follows constants through a function, to learn its calls, frame and LDS addresses
needs         adds those up over everything that a kernel can reach
rules         compares the sum with the descriptor and the metadata
"""
