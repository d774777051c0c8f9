#include "inspect/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/error.h"
#include "support/process.h"

namespace fatlink {
namespace {

constexpr size_t kNarrowestTerminal = 40;
constexpr size_t kWidestNameColumn = 72;

// Moves a cut back to the start of a UTF-8 character.
size_t characterStart(std::string_view text, size_t at) {
  while (at > 0 && at < text.size() && (text[at] & 0xc0) == 0x80) --at;
  return at;
}

std::string finishLine(std::string line, size_t width) {
  if (width > 0 && line.size() > width) line = line.substr(0, width - 3) + "...";
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

}  // namespace

size_t terminalWidth() {
  size_t width = std::strtoul(environmentVariable("COLUMNS").c_str(), nullptr, 10);
  if (winsize size{}; width == 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
    width = size.ws_col;
  return width == 0 ? 0 : std::max(width, kNarrowestTerminal);
}

void printResult(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail("cannot write the result: {}", std::strerror(errno));
}

std::string_view shortName(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(std::strlen("void "));
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t i = name.size() - 1; i > 0; --i) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

std::string fitName(std::string_view name, size_t width) {
  if (width == 0 || name.size() <= width) return std::string(name);
  name = shortName(name);
  if (name.size() <= width) return std::string(name);
  const size_t kept = width - std::strlen("...");
  return format("{}...{}", name.substr(0, characterStart(name, kept - kept / 2)),
                name.substr(characterStart(name, name.size() - kept / 2)));
}

std::string wrap(std::string_view text, size_t indent, size_t width) {
  std::string lines;
  for (size_t margin = indent; !text.empty(); margin = indent + 2) {
    size_t end = text.size();
    if (width > 0 && margin + end > width) {
      end = text.rfind(' ', width - margin);
      if (end == 0 || end == std::string_view::npos)
        end = std::max<size_t>(1, characterStart(text, width - margin));
    }
    lines += format("{:{}}{}\n", "", margin, text.substr(0, end));
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ', end)));
  }
  return lines;
}

std::string counted(uint64_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Table::render(size_t width) const {
  std::vector<size_t> columns(lines_.front().cells.size());
  size_t names = 0;
  size_t rest = 0;
  for (const Line& line : lines_) {
    names = std::max(names, line.name.size());
    rest = std::max(rest, line.note.empty() ? 0 : line.note.size() + 2);
    for (size_t i = 0; i < columns.size(); ++i)
      columns[i] = std::max(columns[i], line.cells[i].size());
  }
  for (const size_t column : columns) rest += column + 2;
  names = std::min(names, width == 0 ? kWidestNameColumn : width - std::min(width, rest));

  std::string text;
  for (const Line& line : lines_) {
    std::string row(line.name.size() <= names || width == 0 ? line.name : shortName(line.name));
    if (row.size() > names) text += fitName(std::exchange(row, ""), width) + "\n";
    row = format("{:<{}}", row, names);
    for (size_t i = 0; i < columns.size(); ++i)
      row += format("  {:>{}}", line.cells[i], columns[i]);
    text += finishLine(row + "  " + line.note, width) + line.below;
  }
  return text;
}

}  // namespace fatlink
