# cmake -DSOURCES=DIR -DOUTPUT=FILE -P SourceDigests.cmake
#
# Writes sourceDigest(), which support/installation.h declares. Keys hold these digests, so no cache
# outlives a change to the code that shaped its results, and a change to one vendor's code leaves
# the other's results alone.
set(shared support elf core store action compile)
set(vendors amdgpu nvidia)

set(rows "")
foreach(vendor IN LISTS vendors)
  set(digests "")
  foreach(directory IN LISTS shared vendor)
    file(GLOB_RECURSE files RELATIVE "${SOURCES}" "${SOURCES}/${directory}/*.cpp"
      "${SOURCES}/${directory}/*.h")
    foreach(file IN LISTS files)
      file(SHA256 "${SOURCES}/${file}" digest)
      string(APPEND digests "${file} ${digest}\n")
    endforeach()
  endforeach()
  string(SHA256 digest "${digests}")
  string(APPEND rows "{\"${vendor}\", \"${digest}\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include <map>
#include \"support/installation.h\"
std::string fatlink::sourceDigest(const std::string& part) {
  return std::map<std::string, std::string>{\n${rows}}.at(part);
}
")
