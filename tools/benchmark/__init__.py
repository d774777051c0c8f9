"""The program behind tools/bench.

subject    a copy of kernels/, its generated sources, and the two edits
measure    runs commands and takes their times from the kernel's accounts
ways       fatlink and its peers
code       what a build made: AMD instruction counts, and run times on a GPU
edits      one big source and a sequence of edits
history    a project's compile commands, replayed over its last commits
launchers  fatlink, the compiler alone, ccache and sccache
memory     a first build within a memory budget
sampling   runs a build, and samples the memory of all its processes
results    one JSON file for each way and architecture list
report     the tables
chart      the SVG
"""
