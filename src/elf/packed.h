// A file is *packed* if its sections follow one another in the order of their numbers, with no more
// room between them than their alignment asks for, and its two tables of headers come last. The
// layout of such a file follows from its contents.
#pragma once

#include <string>
#include <string_view>

namespace fatlink {

// Gives a section of a file that readElf() accepts other bytes, and packs the file again. Returns
// false, and changes nothing, unless the file was packed from that section on. No segment may hold
// that section.
[[nodiscard]] bool replacePackedSection(std::string& file, size_t index, std::string_view bytes);

}  // namespace fatlink
