// Compiles do not know each other, so they agree through the work folder. Each leaves a claim on
// every preamble that it could use, and takes the longest that other sources have claimed too.
//
// The empty preamble stands for the headers that clang includes by itself. Every other is chained
// onto it, and it alone has its templates instantiated: that halves a small kernel's front end, but
// in the user's headers it would hide overloads that a source declares later.
#include "amdgpu/precompiled_header.h"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <unordered_set>

#include "amdgpu/clang.h"
#include "amdgpu/preamble.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"
#include "support/source_stamps.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kVirtualPrefix = "fatlink-preamble-";

bool anyMentions(const Strings& files, std::string_view word) {
  return std::ranges::any_of(files, [&](const std::string& file) {
    return MappedFile(file).bytes().find(word) != std::string_view::npos;
  });
}

// A precompiled header does not know which source it is in, and makes its files' names absolute.
// Its using-declarations never reach the debug information.
bool couldChangeObject(const Strings& frontEnd, const Strings& files) {
  const auto describesDeclarations = [](const std::string& flag) {
    return flag.starts_with("-debug-info-kind=") && !flag.starts_with("-debug-info-kind=line-");
  };
  if (std::ranges::any_of(frontEnd, describesDeclarations) || anyMentions(files, "__BASE_FILE__"))
    return true;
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

bool forcesInclude(const std::string& flag) { return flag.find("-include") != std::string::npos; }

class SharedPreamble {
 public:
  SharedPreamble(const Session& session, const PrecompileRequest& request, Preamble preamble)
      : session_(session), request_(request), preamble_(std::move(preamble)) {
    Strings key{preamble_.directives, directoryOf(request.source), absolutePath(".")};
    for (const char* name : {"ROCM_PATH", "HIP_PATH", "CPATH", "CPLUS_INCLUDE_PATH"})
      key.push_back(environmentVariable(name));
    append(key, request.command);
    stem_ = format("{}/pch/{}", session.workDir, hashOf(key));
  }

  // Whether another source has claimed it, or it has been built already.
  bool claim() const {
    const std::string claim = stem_ + ".claim";
    if (isFile(claim)) return readFile(claim) != request_.source || isFile(stem_ + ".pch");
    makeDirectories(directoryOf(claim));
    updateFile(claim, request_.source);
    return false;
  }

  // Gives `base` back if this one cannot be precompiled.
  PrecompiledHeader header(const Toolchain& toolchain, const PrecompiledHeader& base) const {
    const std::string file = stem_ + ".pch";
    PrecompiledHeader header = base;
    const auto make = [&](const std::string& output) {
      Strings files = build(output, base);
      append(files, base.files);
      append(files, toolchain.files());
      return files;
    };
    header.dependencies = derive(file, make, SourceStamps({request_.source}, request_.command));
    if (MappedFile(file).bytes().empty()) return base;
    header.files.push_back(file);
    header.flags = {"-Xclang", "-include-pch", "-Xclang",
                    file,      "-Xclang",      format("-preamble-bytes={},1", preamble_.bytes)};
    return header;
  }

 private:
  // Beside the sources, so that quoted includes are found as from them. It is never on disk, so the
  // header must carry its text.
  std::string virtualSource() const {
    return format("{}/{}{}.hip", directoryOf(request_.source), kVirtualPrefix, fileName(stem_));
  }

  // Runs the front end of `words` on the preamble.
  Command preambleCommand(Strings words, const std::string& output) const {
    append(words, {"-c", stem_ + ".hip", "-o", output});
    Strings frontEnd = frontEndCommand(words, "precompile the includes of " + request_.source);
    frontEnd.back() = virtualSource();
    append(frontEnd, {"-remap-file", format("{};{}.hip", virtualSource(), stem_)});
    return {frontEnd};
  }

  Command buildCommand(const std::string& output, const std::string& depfile,
                       const PrecompiledHeader& base) const {
    Strings words = request_.command;
    append(words, base.flags);
    append(words, frontEndDepfileFlags(depfile));
    append(words, {"-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"});
    if (!hasUserCode()) append(words, {"-Xclang", "-fpch-instantiate-templates"});
    return preambleCommand(words, output);
  }

  bool hasUserCode() const {
    return !preamble_.directives.empty() || std::ranges::any_of(request_.command, forcesInclude);
  }

  // A precompiled header forgets which device variables and kernels its host code names. Both
  // halves would then take a static variable for one that the host never sets.
  bool hostCodeNamesDeviceSymbols(const std::string& scratch) const {
    Strings words = request_.deviceCommand;
    append(words, {"-Xclang", "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
    return session_.attempt(preambleCommand(words, scratch), Output::Capture).status != 0 ||
           anyMentions({scratch}, " externally_initialized ") ||
           anyMentions({scratch}, "@__clang_gpu_used_external");
  }

  // Leaves an empty file where sources are better compiled whole: for the sake of their errors,
  // or of their objects.
  Strings build(const std::string& output, const PrecompiledHeader& base) const {
    const TempDir temp(false);
    updateFile(stem_ + ".hip", preamble_.directives);
    const Command command = buildCommand(output, temp.file("d"), base);
    const Outcome outcome = session_.attempt(command, Output::Capture);
    Strings files = base.sourceFiles(isFile(temp.file("d")) ? parseDepfile(readFile(temp.file("d")))
                                                            : Strings{request_.source});
    std::erase(files, stem_ + ".hip");
    const bool usable = outcome.status == 0 && !couldChangeObject(command.words, files) &&
                        !(hasUserCode() && hostCodeNamesDeviceSymbols(temp.file("ll")));
    if (!usable) writeFile(output, "");
    if (usable || session_.verbose) std::fputs(outcome.output.c_str(), stderr);
    return files;
  }

  const Session& session_;
  const PrecompileRequest& request_;
  Preamble preamble_;
  std::string stem_;
};

}  // namespace

PrecompiledHeader precompiledHeaderFor(const Session& session, const Toolchain& toolchain,
                                       const PrecompileRequest& request) {
  const SharedPreamble implicit(session, request, {});
  const bool isShared = implicit.claim();
  std::optional<SharedPreamble> longest;
  for (Preamble& preamble : preamblesOf(MappedFile(request.source).bytes()))
    if (const SharedPreamble shared(session, request, std::move(preamble)); shared.claim())
      longest.emplace(shared);
  if (!isShared) return {};
  const PrecompiledHeader base = implicit.header(toolchain, {});
  return longest && !base.files.empty() ? longest->header(toolchain, base) : base;
}

Strings PrecompiledHeader::sourceFiles(Strings listed) const {
  append(listed, dependencies);
  std::unordered_set<std::string> seen(files.begin(), files.end());
  std::erase_if(listed, [&](const std::string& file) {
    return fileName(file).starts_with(kVirtualPrefix) || !seen.insert(file).second;
  });
  return listed;
}

}  // namespace fatlink::amdgpu
