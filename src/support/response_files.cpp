// LLVM's ExpansionContext has no limit on size or depth, and would split a line that names a file.
#include "support/response_files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

constexpr size_t kMostResponseFiles = 10'000;
constexpr size_t kDeepestResponseFile = 100;
constexpr size_t kMostArgumentBytes = size_t{64} << 20;

// nvcc 12 and 13 take a file apart in two rounds. Each removes one level of backslashes, and the
// second removes double quotes too. A single quote is a character like any other.
Strings splitAsNvcc(std::string_view text) {
  Strings argv(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) {
      argv.back() += text[++i];
      continue;
    }
    if (text[i] == '"') quoted = !quoted;
    if (!quoted && llvm::isSpace(text[i]))
      argv.emplace_back();
    else
      argv.back() += text[i];
  }
  std::erase(argv, "");
  for (std::string& argument : argv) {
    for (size_t i = 0; i < argument.size(); ++i) {
      if (argument[i] == '\\')
        argument.erase(i, 1);
      else if (argument[i] == '"')
        argument.erase(i--, 1);
    }
  }
  return argv;
}

Strings argumentsInFile(const std::string& path, bool isNvccs) {
  const std::string contents = replaceAll(readFile(path), "\r\n", "\n");
  if (contents.find('\0') != std::string::npos)
    fail("{}: a response file must be UTF-8 text", path);
  llvm::StringRef rest = contents;
  rest.consume_front("\xef\xbb\xbf");
  if (isNvccs) return splitAsNvcc(rest);
  std::string text;
  for (llvm::StringRef line; !rest.empty();) {
    std::tie(line, rest) = rest.split('\n');
    const std::string name = line.trim().str();
    text += isFile(name) ? formatResponseFile({name}) : line.str() + '\n';
  }
  return splitArguments(text);
}

// The files that the argument at `index` names. Moves past a value in an argument of its own.
Strings responseFilesAt(const Strings& argv, size_t& index, const Strings& flags) {
  const std::string& argument = argv[index];
  if (flags.empty() && argument.starts_with('@')) return {argument.substr(1)};
  // CMake names its options file without an @, because clangd would read it and reject the options.
  if (flags.empty() && argument.ends_with(".fatlink-options") && !argument.starts_with('-'))
    return {argument};
  for (const std::string& flag : flags) {
    if (argument == flag && index + 1 < argv.size()) return split(argv[++index], ",");
    if (argument.starts_with(flag + "=")) return split(argument.substr(flag.size() + 1), ",");
  }
  return {};
}

struct Expansion {
  const Strings& flags;
  Strings result;
  Strings open;
  Strings read;
  size_t bytes = 0;

  void add(const Strings& argv) {
    for (size_t i = 0; i < argv.size(); ++i) {
      const Strings files = responseFilesAt(argv, i, flags);
      if (files.empty()) result.push_back(argv[i]);
      for (const std::string& file : files) addFile(file);
    }
  }

  void addFile(const std::string& path) {
    const Strings argv = argumentsInFile(path, !flags.empty());
    const std::string identity = absolutePath(path);
    if (contains(open, identity))
      fail("response files include each other: {} -> {}", join(open, " -> "), identity);
    read.push_back(path);
    if (read.size() > kMostResponseFiles)
      fail("{}: more than {} response files in one command", path, kMostResponseFiles);
    if (open.size() == kDeepestResponseFile)
      fail("{}: response files nest more than {} deep", path, kDeepestResponseFile);
    for (const std::string& argument : argv) bytes += sizeof(std::string) + argument.size();
    if (bytes > kMostArgumentBytes)
      fail("{}: more than {} MiB of arguments in one command", path, kMostArgumentBytes >> 20);
    open.push_back(identity);
    add(argv);
    open.pop_back();
  }
};

}  // namespace

Strings splitArguments(std::string_view text) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> argv;
  llvm::cl::TokenizeGNUCommandLine(text, saver, argv);
  return {argv.begin(), argv.end()};
}

Strings expandResponseFiles(const Strings& argv) {
  Strings files;
  return expandOptionsFiles(argv, {}, files);
}

Strings expandOptionsFiles(const Strings& argv, const Strings& flags, Strings& filesRead) {
  Expansion expansion{flags};
  expansion.add(argv);
  append(filesRead, expansion.read);
  return std::move(expansion.result);
}

}  // namespace fatlink
