// Laying text out for a terminal. A width of 0 is no limit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace fatlink {

// COLUMNS, else the width of the terminal that is the standard output, else 0.
size_t terminalWidth();

// Throws if the standard output does not take all of it.
void printResult(std::string_view text);

// A function's name without its parameters, or a return type of void.
std::string_view shortName(std::string_view name);

// The name; if that is too long its short form; and if that is too, its two ends.
std::string fitName(std::string_view name, size_t width);

// One or more lines, broken at spaces. The first has `indent` spaces, and the rest two more.
std::string wrap(std::string_view text, size_t indent, size_t width);

// "1 kernel", "2 kernels"
std::string counted(uint64_t count, std::string_view noun);

// Names on the left, then figures. A name too long for its column gets a line of its own.
class Table {
 public:
  struct Line {
    std::string name;
    Strings cells;      // Aligned right.
    std::string note;   // Aligned left, last.
    std::string below;  // Whole lines to follow this one.
  };

  void add(Line line) { lines_.push_back(std::move(line)); }
  std::string render(size_t width) const;

 private:
  std::vector<Line> lines_;
};

}  // namespace fatlink
