// Compiles do not know each other, so they agree through the work folder. Each leaves a claim on
// every preamble that it could use, and takes the longest that other sources have claimed too.
#include "amdgpu/precompiled_header.h"

#include <algorithm>
#include <cstdio>
#include <optional>

#include "amdgpu/clang.h"
#include "amdgpu/preamble.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"

namespace fatlink::amdgpu {
namespace {

bool anyMentions(const Strings& files, std::string_view word) {
  return std::ranges::any_of(files, [&](const std::string& file) {
    return MappedFile(file).bytes().find(word) != std::string_view::npos;
  });
}

// A precompiled header does not know which source it is in, and makes its files' names absolute.
bool couldChangeObject(const Strings& frontEnd, const Strings& files) {
  if (anyMentions(files, "__BASE_FILE__")) return true;
  const auto keepsName = [](const std::string& file) {
    return file.starts_with('/') && file.find("/./") == std::string::npos &&
           file.find("//") == std::string::npos;
  };
  const auto recordsNames = [](const std::string& flag) {
    return flag.starts_with("-debug-info-kind") || flag.starts_with("-fsanitize") ||
           flag.starts_with("-fprofile-instr");
  };
  return !std::ranges::all_of(files, keepsName) &&
         (std::ranges::any_of(frontEnd, recordsNames) || anyMentions(files, "__builtin_FILE") ||
          anyMentions(files, "__builtin_source_location"));
}

class SharedPreamble {
 public:
  SharedPreamble(const Session& session, const Strings& command, const std::string& source,
                 Preamble preamble)
      : session_(session), command_(command), source_(source), preamble_(std::move(preamble)) {
    Strings key{preamble_.directives, directoryOf(source), absolutePath(".")};
    for (const char* name : {"ROCM_PATH", "HIP_PATH", "CPATH", "CPLUS_INCLUDE_PATH"})
      key.push_back(environmentVariable(name));
    append(key, command);
    stem_ = format("{}/pch/{}", session.workDir, hashOf(key));
  }

  // Whether another source has claimed it, or it has been built already.
  bool claim() const {
    const std::string claim = stem_ + ".claim";
    if (isFile(claim)) return readFile(claim) != source_ || isFile(stem_ + ".pch");
    makeDirectories(directoryOf(claim));
    updateFile(claim, source_);
    return false;
  }

  PrecompiledHeader header(const Toolchain& toolchain) const {
    const std::string file = stem_ + ".pch";
    const Strings inputs = derive(file, [&](const std::string& output) {
      Strings files = build(output);
      append(files, toolchain.files());
      return files;
    });
    if (MappedFile(file).bytes().empty()) return {};
    return {{"-Xclang", "-include-pch", "-Xclang", file, "-Xclang",
             format("-preamble-bytes={},1", preamble_.bytes)},
            inputs,
            file};
  }

 private:
  // Beside the sources, so that quoted includes are found as from them. It is never on disk, so the
  // header must carry its text.
  std::string virtualSource() const { return directoryOf(source_) + "/fatlink-preamble.hip"; }

  Command buildCommand(const std::string& output, const std::string& depfile) const {
    Strings words = command_;
    append(words, frontEndDepfileFlags(depfile));
    append(words, {"-c", stem_ + ".hip", "-o", output, "-Xclang", "-emit-pch"});
    Strings frontEnd = frontEndCommand(words, "precompile the includes of " + source_);
    frontEnd.back() = virtualSource();
    append(frontEnd, {"-remap-file", format("{};{}.hip", virtualSource(), stem_),
                      "-fmodules-embed-all-files"});
    return {frontEnd};
  }

  // Leaves an empty file where sources are better compiled whole: for the sake of their errors,
  // or of their objects.
  Strings build(const std::string& output) const {
    const TempDir temp(false);
    updateFile(stem_ + ".hip", preamble_.directives);
    const Command command = buildCommand(output, temp.file("d"));
    const Outcome outcome = session_.attempt(command, Output::Capture);
    Strings files = isFile(temp.file("d")) ? parseDepfile(readFile(temp.file("d"))) : Strings();
    std::erase_if(files, [&](const std::string& file) {
      return fileName(file) == fileName(virtualSource()) || file == stem_ + ".hip";
    });
    if (outcome.status != 0 || couldChangeObject(command.words, files)) writeFile(output, "");
    if (outcome.status == 0 || session_.verbose) std::fputs(outcome.output.c_str(), stderr);
    if (files.empty()) files.push_back(source_);
    return files;
  }

  const Session& session_;
  const Strings& command_;
  const std::string& source_;
  Preamble preamble_;
  std::string stem_;
};

}  // namespace

PrecompiledHeader precompiledHeaderFor(const Session& session, const Toolchain& toolchain,
                                       const Strings& command, const std::string& source) {
  std::optional<SharedPreamble> longest;
  for (Preamble& preamble : preamblesOf(MappedFile(source).bytes()))
    if (const SharedPreamble shared(session, command, source, std::move(preamble)); shared.claim())
      longest.emplace(shared);
  return longest ? longest->header(toolchain) : PrecompiledHeader();
}

}  // namespace fatlink::amdgpu
