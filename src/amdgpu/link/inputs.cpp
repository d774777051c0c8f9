#include "amdgpu/link/inputs.h"

#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <set>

#include "amdgpu/container/containers.h"
#include "amdgpu/link/bitcode.h"
#include "amdgpu/link/bitcode_compiler.h"
#include "amdgpu/link/members.h"
#include "amdgpu/target.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

bool mayHaveKernels(const std::string& name, const DeviceImage& image) {
  const auto target = isBitcode(image.bytes) ? targetOfBitcode(name, image.bytes) : std::nullopt;
  return !target || target->hasKernels;
}

std::string relocatableTargetsOf(const std::vector<DeviceImage>& images) {
  Strings targets;
  for (const DeviceImage& image : images)
    if (deviceElfType(image.bytes) != llvm::ELF::ET_DYN) targets.push_back(image.target);
  return join(targets, ", ");
}

// The runtime looks up each kernel and variable that a host half registers.
bool hasRegisteredSymbol(const Object& object) {
  return std::ranges::any_of(object.symbols, [](const Symbol& symbol) {
    return symbol.isExported() && !symbol.isFunction && !symbol.name.starts_with("__hip_cuid_") &&
           !symbol.name.starts_with("__oclc_");
  });
}

class InputReader {
 public:
  InputReader(const Session& session, const LinkJob& job)
      : session_(session), job_(job), target_(*Target::parse(job.arch)) {}

  std::vector<Object> read() {
    std::set<std::string> archives;
    for (const std::string& path : job_.inputs) {
      const MappedFile file(path);
      keepsRegistered_ = job_.keepRegistered && !contains(job_.ifNeeded, path);
      if (!isArchive(file.bytes()))
        addFile(path, file.bytes());
      else if (archives.insert(realPath(path)).second)
        for (const ArchiveMember& member : readArchive(path, file.bytes())) addMember(member);
    }
    if (bitcode_.empty()) return neededObjects();
    BitcodeCompiler compiler(session_, job_, std::move(bitcode_));
    std::vector<Object> stubs = compiler.stubs();
    for (size_t i = 0; i < stubs.size(); ++i)
      inputs_[bitcodePlaces_[i]].object = std::move(stubs[i]);
    return compiler.replaceStubs(neededObjects());
  }

 private:
  bool addCode(const std::string& name, const Bytes& bytes, bool optional) {
    if (isBitcode(bytes)) return addBitcode(name, bytes, optional);
    if (deviceElfType(bytes) != llvm::ELF::ET_REL) return false;
    inputs_.push_back({readObject(name, bytes), optional, keepsRegistered_});
    return true;
  }

  bool addBitcode(const std::string& name, const Bytes& bytes, bool optional) {
    const std::optional<BitcodeTarget> made = targetOfBitcode(name, bytes);
    if (!made) return false;
    if (!made->processor.empty() && made->processor != target_.processor) {
      if (!optional) skip(name, made->processor, made->hasKernels);
      return true;
    }
    bitcode_.push_back({name, bytes});
    bitcodePlaces_.push_back(inputs_.size());
    inputs_.push_back({{}, optional, keepsRegistered_});
    return true;
  }

  // A vendor's library may exist for only some architectures. Kernels must not go missing.
  void skip(const std::string& name, const std::string& targets, bool hasKernels) const {
    if (hasKernels)
      fail("mixed architectures: {} has code for {}, not {}", name, targets, job_.arch);
    warn("linking without {}: it has code for {}, not {}", name, targets, job_.arch);
  }

  // Of the images that run on the target, the one that says most about it.
  bool addBestImage(const std::string& name, std::vector<DeviceImage> images, bool optional) {
    std::ranges::stable_sort(images, std::greater(),
                             [](auto& image) { return image.target.size(); });
    return std::ranges::any_of(images, [&](const DeviceImage& image) {
      const std::optional<Target> target = Target::parse(image.target);
      return target && target->runsOn(target_) && addCode(name, image.bytes, optional);
    });
  }

  void addFile(const std::string& path, const Bytes& bytes) {
    if (addCode(path, bytes, false)) return;
    if (deviceElfType(bytes) != 0) fail("{}: already linked; link takes objects", path);
    const std::vector<DeviceImage> images = deviceImagesIn(path, bytes);
    if (addBestImage(path, images, false)) return;
    if (const std::string targets = relocatableTargetsOf(images); !targets.empty())
      return skip(path, targets, mayHaveKernels(path, images.front()));
    if (!images.empty())
      fail("{}: its device code is already linked; compile with -fgpu-rdc", path);
    fail("{}: not an AMD object, archive or bitcode file, and holds none", path);
  }

  // An archive may hold host code and other architectures as well.
  void addMember(const ArchiveMember& member) {
    if (addCode(member.name, member.bytes, true)) return;
    const std::vector<DeviceImage> images = deviceImagesIn(member.name, member.bytes);
    if (addBestImage(member.name, images, true) || !keepsRegistered_) return;
    const std::string targets = relocatableTargetsOf(images);
    // Only the program's link knows whether it takes this member, so this is no error.
    if (!targets.empty() && mayHaveKernels(member.name, images.front()))
      warn("{} has code for {}, not {}\n  its kernels cannot be launched on {}", member.name,
           targets, job_.arch, job_.arch);
  }

  // A member for another architecture is the last resort, so that needing it is a clear error.
  void settleMembers() {
    const auto fits = [&](const Input& input) {
      return !input.optional || Target::ofElfFlags(input.object.flags).runsOn(target_);
    };
    std::stable_partition(inputs_.begin(), inputs_.end(), fits);
    for (Input& input : inputs_)
      if (input.keepsRegistered && fits(input) && hasRegisteredSymbol(input.object))
        input.optional = false;
    for (Input& input : inputs_) input.keepsRegistered &= fits(input);
  }

  std::vector<Object> neededObjects() {
    settleMembers();
    return selectMembers(std::move(inputs_));
  }

  const Session& session_;
  const LinkJob& job_;
  Target target_;
  bool keepsRegistered_ = false;  // For the file that is being read.
  std::vector<Input> inputs_;
  std::vector<Bitcode> bitcode_;
  std::vector<size_t> bitcodePlaces_;
};

}  // namespace

std::vector<Object> readInputs(const Session& session, const LinkJob& job) {
  return InputReader(session, job).read();
}

}  // namespace fatlink::amdgpu
