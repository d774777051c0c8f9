#include "amdgpu/compile/sealed_front_end.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <sys/stat.h>

#include "action/farm.h"
#include "amdgpu/compile/cc1_flags.h"
#include "amdgpu/compile/clang.h"
#include "support/argv.h"
#include "support/depfile.h"

namespace fatlink::amdgpu {
namespace {

namespace json = llvm::json;

std::string inAction(std::string_view name) { return format("{}{}", kActionDirectory, name); }

// Without an id of its own, clang makes one of the source's inode.
bool canRunElsewhere(const Strings& frontEnd) {
  return !frontEnd.empty() && !valuesAfter(frontEnd, "-cuid=").empty() &&
         contains(frontEnd, "-sys-header-deps") && contains(frontEnd, "-dependency-file") &&
         !contains(frontEnd, "-fdiagnostics-absolute-paths") &&
         std::ranges::none_of(cc1FlagsOf(frontEnd), &Cc1Flag::refusesPrecompiledHeader);
}

// A worker has another time zone, and its copies have other times.
bool mayReadClock(llvm::StringRef text) {
  return text.contains("__DATE__") || text.contains("__TIME__") || text.contains("__TIMESTAMP__");
}

bool listFiles(const Session& session, Strings frontEnd) {
  std::erase_if(frontEnd,
                [](auto& word) { return word == "-emit-obj" || word == "-emit-llvm-bc"; });
  return session.execute({.command = {frontEnd + Strings{"-Eonly"}}, .label = {"preprocessor"}})
             .status == 0;
}

json::Object entryFor(const std::string& path, const std::string& input) {
  return json::Object{{"type", "file"}, {"name", path}, {"external-contents", input}};
}

}  // namespace

std::optional<SealedFrontEnd> SealedFrontEnd::of(const Session& session, Action action) {
  Strings& argv = action.command.argv;
  if (argv.at(1) != "-cc1") argv = soleFrontEndOf(session, argv);
  if (!canRunElsewhere(argv) || mayReadClock(join(argv, " ")) || !listFiles(session, argv))
    return std::nullopt;
  SealedFrontEnd sealed;
  sealed.depfile_ = readFile(valuesOf(argv, "-dependency-file").back());
  const Strings paths = parseDepfile(sealed.depfile_) + valuesOf(argv, "-mlink-builtin-bitcode");
  sealed.action_ = std::move(action);
  sealed.moveOutputs();
  return sealed.moveInputs(paths) ? std::optional(std::move(sealed)) : std::nullopt;
}

void SealedFrontEnd::moveOutputs() {
  Strings& argv = action_.command.argv;
  setValue(argv, "-o", inAction("output"));
  setValue(argv, "-dependency-file", inAction("depfile"));
  action_.outputs = {"output", "depfile"};
}

// Names of one file lead to one input, as #pragma once needs. The virtual file system knows no
// links, so two names that differ only by "x/.." must be of one file.
bool SealedFrontEnd::moveInputs(const Strings& paths) {
  json::Array entries;
  std::map<std::pair<dev_t, ino_t>, size_t> numbers;
  std::map<std::string, size_t> places;
  for (const std::string& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || !json::isUTF8(path))
      return false;
    const auto [file, isNew] = numbers.try_emplace({status.st_dev, status.st_ino}, files_.size());
    if (isNew && mayReadClock(MappedFile(path).bytes())) return false;
    if (isNew) files_.push_back(path);
    const std::string place = std::filesystem::absolute(path).lexically_normal();
    if (places.try_emplace(place, file->second).first->second != file->second) return false;
    entries.push_back(entryFor(path, std::to_string(file->second)));
  }

  // The fat binary, or its placeholder, has a temporary name.
  Strings& argv = action_.command.argv;
  for (size_t i = 1; i < argv.size(); ++i) {
    const std::optional<std::string> prefix = prefixOfDeviceCode(argv, i);
    if (!prefix) continue;
    const std::string name = format("fatlink-device-code-{}", i);
    action_.inputs.push_back({name, MappedFile(argv[i].substr(prefix->size())).bytes()});
    entries.push_back(entryFor(name, name));
    argv[i] = *prefix + inAction(name);
  }

  // clang crashes on -include unless it can see the working directory.
  entries.push_back(entryFor("fatlink-overlay", "overlay"));
  const json::Value overlay = json::Object{{"version", 0},
                                           {"case-sensitive", true},
                                           {"use-external-names", false},
                                           {"root-relative", "overlay-dir"},
                                           {"redirecting-with", "redirect-only"},
                                           {"roots", std::move(entries)}};
  action_.inputs.push_back({"overlay", llvm::formatv("{0}", overlay).str()});
  append(argv, {"-ivfsoverlay", inAction("overlay")});
  return true;
}

std::optional<Result> SealedFrontEnd::run(const Session& session, const Input& input,
                                          const Strings& outputs) const {
  Action action = action_;
  action.inputs.push_back(input);
  action.outputs = outputs + action.outputs;
  std::optional<Result> result = runOnFarm(session, action, files_);
  if (!result || result->outputs.back() != depfile_) return std::nullopt;
  result->outputs.pop_back();
  return result;
}

}  // namespace fatlink::amdgpu
