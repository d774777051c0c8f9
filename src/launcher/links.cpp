#include "launcher/links.h"

#include <llvm/ADT/StringExtras.h>

#include <cstdlib>
#include <filesystem>

#include "store/directories.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"

namespace fatlink {
namespace {

constexpr std::string_view kLinksPrefix = "fatlink-links-";

// It is a link to fatlink, or a short script that runs `fatlink NAME` and would so start itself.
bool leadsBack(const std::string& program) {
  constexpr size_t kLongestScript = 4096;
  std::error_code error;
  if (fileName(std::filesystem::canonical(program, error)) == fileName(executablePath()))
    return true;
  if (std::filesystem::file_size(program, error) > kLongestScript) return false;
  const Strings words = split(readFile(program), " \t\r\n\"'");
  for (size_t i = 1; i < words.size(); ++i)
    if (fileName(words[i - 1]) == "fatlink" && words[i] == fileName(program)) return true;
  return false;
}

}  // namespace

// A wheel cannot hold links, so they are made on demand, for each install.
std::string directoryOfLinks() {
  const std::string parent = privateDirectory();
  if (parent.empty()) fail("there is no directory for the links\n  set FATLINK_PRIVATE_DIR");
  std::string directory =
      format("{}/links/{}{:.8}", parent, kLinksPrefix, hashOf({executablePath()}));
  makeDirectories(directory);
  for (const char* name : {"nvcc", "hipcc", "amdclang++", "clang++"}) {
    std::error_code error;
    std::filesystem::create_symlink(executablePath(), format("{}/{}", directory, name), error);
    if (error && error != std::errc::file_exists)
      fail("cannot make a link in {}: {}", directory, error.message());
  }
  return directory;
}

void dropLinksFromPath() {
  const std::string path = environmentVariable("PATH");
  if (path.find(kLinksPrefix) == std::string::npos) return;
  Strings kept;
  for (const llvm::StringRef directory : llvm::split(path, ':'))
    if (!fileName(directory.rtrim('/').str()).starts_with(kLinksPrefix))
      kept.emplace_back(directory);
  setenv("PATH", join(kept, ":").c_str(), /*replace=*/1);
}

bool isCompilerLink(const std::string& program) {
  const std::string name = fileName(program);
  return !name.starts_with("fatlink") &&
         (startsWithAny(name, {"nvcc", "hipcc", "amdclang", "clang"}) || name.ends_with("++"));
}

std::string realCompiler(const std::string& compiler) {
  const std::string name = fileName(compiler);
  if (const std::optional<std::string> path = findProgram(compiler);
      name == "fatlink" || (path && !leadsBack(*path)))
    return compiler;
  for (const std::string& directory : split(environmentVariable("PATH"), ":"))
    if (const auto path = findProgram(name, {directory}); path && !leadsBack(*path)) return *path;
  fail("{} stands for a compiler, but the PATH has no other {}", compiler, name);
}

}  // namespace fatlink
