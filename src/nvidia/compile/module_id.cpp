#include "nvidia/compile/module_id.h"

#include <llvm/ADT/StringExtras.h>

#include "elf/reader.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kIdMark = "_fatlinkid";

std::string hashOfCommand(const CompileRequest& request) {
  return hashOf(Strings{absolutePath("."), realPath(request.source)} + request.identity);
}

}  // namespace

// An id starts and ends with a hash of eight digits: _33dc6544_4_a_cu_3b9aca01.
std::string withOwnId(const CompileRequest& request, std::string output,
                      const std::string& sharedId) {
  constexpr size_t kDigits = 8;
  if (sharedId.size() <= 2 * kDigits) return output;
  const std::string hash = hashOfCommand(request);
  std::string own = sharedId;
  own.replace(1, kDigits, hash, 0, kDigits)
      .replace(own.size() - kDigits, kDigits, hash, kDigits, kDigits);
  replaceIdForLinks(output, sharedId, own);
  return output;
}

// Before CUDA 12.9, the front ends take no seed, and the id is written here. A seed has no leading
// zero, since the id's length is part of every key.
std::string prepareModuleId(Command& frontEnd, const Session& session,
                            const CompileRequest& request, bool mustBeUnique) {
  constexpr uint64_t kLeastSeed = 1 << 30;
  Strings& argv = frontEnd.argv;
  if (!request.unitId.empty()) setValue(argv, "--orig_src_path_name", request.unitId);
  const std::string hash = !request.unitId.empty()
                               ? hashOf({request.unitId})
                               : hashOf({mustBeUnique ? hashOfCommand(request) : ""});
  if (!nvccHasFlag(session, "--frandom-seed")) {
    std::string id = format("_{:.8}_1_s_{:.16}", hash, hash.substr(8));
    replaceArgument(argv, "--gen_module_id_file", {});
    writeFile(valuesOf(argv, "--module_id_file_name").at(0), id);
    return id;
  }
  const uint64_t seed = kLeastSeed + (std::stoul(hash.substr(0, 8), nullptr, 16) % kLeastSeed);
  if (!contains(argv, "--frandom-seed"))
    argv.insert(argv.begin() + 1, {"--frandom-seed", std::to_string(seed)});
  return format("_{:x}", seed);
}

IdPlaceholder::IdPlaceholder(std::string real) : real_(std::move(real)), placeholder_(kIdMark) {
  placeholder_.resize(real_.size(), 'x');
}

std::string IdPlaceholder::restoreText(std::string_view text) const {
  return replaceAll(text, placeholder_, real_);
}

// PTX spells a string as a list of numbers.
bool IdPlaceholder::restoreSource(const std::string& path) const {
  Strings numbers;
  for (const char c : kIdMark) numbers.push_back(std::to_string(c));
  const std::string text = restoreText(readFile(path));
  writeFile(path, text);
  return text.find(kIdMark) == std::string::npos &&
         text.find(join(numbers, ", ")) == std::string::npos;
}

bool IdPlaceholder::restoreCubin(const std::string& path) const {
  std::string cubin = readFile(path);
  const bool isGone = renameInElf(cubin, path, placeholder_, real_);
  writeFile(path, cubin);
  return isGone;
}

}  // namespace fatlink::nvidia
