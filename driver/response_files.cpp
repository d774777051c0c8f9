#include "response_files.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

constexpr size_t kMostResponseFiles = 10'000;
constexpr size_t kDeepestResponseFile = 100;
constexpr size_t kMostArgumentBytes = size_t{64} << 20;

Strings wordsInFile(const std::string& path) {
  const std::string text = readFile(path);
  if (text.find('\0') != std::string::npos) fail("{}: a response file must be UTF-8 text", path);
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  for (const std::string& line : trimmedLines(text)) {
    if (isFile(line))
      words.push_back(saver.save(line).begin());
    else
      llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  }
  return {words.begin(), words.end()};
}

// CMake names its options file without an @, because clangd would read it and reject the options.
std::string responseFileNamedBy(const std::string& word) {
  if (word.starts_with('@')) return word.substr(1);
  return word.ends_with(".fatlink-options") && !word.starts_with('-') ? word : "";
}

class Expansion {
 public:
  void add(const Strings& words) {
    for (const std::string& word : words) {
      if (const std::string path = responseFileNamedBy(word); !path.empty())
        addFile(path);
      else
        result.push_back(word);
    }
  }

  Strings result;

 private:
  void addFile(const std::string& path) {
    const Strings words = wordsInFile(path);
    const std::string identity = absolutePath(path);
    if (contains(open_, identity))
      fail("response files include each other: {} -> {}", join(open_, " -> "), identity);
    if (++filesRead_ > kMostResponseFiles)
      fail("{}: more than {} response files in one command", path, kMostResponseFiles);
    if (open_.size() == kDeepestResponseFile)
      fail("{}: response files nest more than {} deep", path, kDeepestResponseFile);
    for (const std::string& word : words) bytes_ += sizeof(std::string) + word.size();
    if (bytes_ > kMostArgumentBytes)
      fail("{}: more than {} MiB of arguments in one command", path, kMostArgumentBytes >> 20);
    open_.push_back(identity);
    add(words);
    open_.pop_back();
  }

  Strings open_;
  size_t filesRead_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

Strings expandResponseFiles(const Strings& words) {
  Expansion expansion;
  expansion.add(words);
  return std::move(expansion.result);
}

}  // namespace fatlink
