// A line table of DWARF 2 lists each file as its name, the number of its directory, its time and
// its size. The numbers have no fixed width, so a stamp can be replaced only by one of the same
// length.
#include "nvidia/compile/file_stamps.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/LEB128.h>
#include <sys/stat.h>

#include "elf/reader.h"
#include "nvidia/ptx.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

std::pair<uint64_t, uint64_t> timeAndSizeOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return {status.st_mtime, status.st_size};
}

std::string stampOf(const std::string& path) {
  const auto [time, size] = timeAndSizeOf(path);
  std::string stamp;
  llvm::raw_string_ostream stream(stamp);
  llvm::encodeULEB128(time, stream);
  llvm::encodeULEB128(size, stream);
  return stamp;
}

std::string pathIn(llvm::StringRef directive) {
  return directive.split('"').second.split('"').first.str();
}

}  // namespace

FileStamps::FileStamps(std::string_view ptx) {
  for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(ptx, kFileDirective))) {
    const std::string path = pathIn(rest);
    files_.push_back({path, fileName(path) + '\0', stampOf(path)});
  }
  for (File& file : files_)
    file.isAmbiguous = llvm::count_if(files_, [&](const File& other) {
                         return other.name.ends_with(file.name) || file.name.ends_with(other.name);
                       }) > 1;
}

bool FileStamps::hasRelativePath() const {
  return std::ranges::any_of(files_, [](const File& file) { return !file.path.starts_with('/'); });
}

std::string FileStamps::digest() const {
  Strings parts;
  for (const File& file : files_)
    parts.push_back(file.isAmbiguous ? file.stamp : std::string(file.stamp.size(), '\0'));
  return hashOf(parts);
}

std::string FileStamps::spelledIn(std::string_view ptx) {
  std::string text;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    text += line;
    if (line.starts_with(kFileDirective) && line.ends_with("\"")) {
      const auto [time, size] = timeAndSizeOf(pathIn(line));
      text += format(", {}, {}", time, size);
    }
    text += '\n';
  }
  text.pop_back();
  return text;
}

bool FileStamps::hide(std::string& cubin) const {
  return std::ranges::all_of(files_, [&](const File& file) {
    return replace(cubin, file, file.stamp,
                   file.isAmbiguous ? file.stamp : std::string(file.stamp.size(), '\0'));
  });
}

void FileStamps::restore(std::string& cubin) const {
  for (const File& file : files_)
    if (!file.isAmbiguous) replace(cubin, file, std::string(file.stamp.size(), '\0'), file.stamp);
}

// From sm_100 on there is a second line table.
bool FileStamps::replace(std::string& cubin, const File& file, std::string_view from,
                         std::string_view to) {
  bool isFound = false;
  for (const Section& section : readElf("a cubin", {cubin, nullptr}, ElfDepth::Sections).sections) {
    if (section.name != ".debug_line" && section.name != ".nv.merc.debug_line") continue;
    const std::string_view table = section.bytes;
    for (size_t at = 0; (at = table.find(file.name, at)) != std::string_view::npos;) {
      at += file.name.size();
      while (at < table.size() && !llvm::isASCII(table[at])) ++at;
      if (at == table.size()) break;
      if (!table.substr(++at).starts_with(from)) continue;
      std::ranges::copy(to, &cubin[table.data() - cubin.data() + at]);
      isFound = true;
    }
  }
  return isFound;
}

}  // namespace fatlink::nvidia
