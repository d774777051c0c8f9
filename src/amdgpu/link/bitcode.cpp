#include "amdgpu/link/bitcode.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>
#include <llvm/Support/Parallel.h>

#include "amdgpu/code_generation.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/freshness.h"

namespace fatlink::amdgpu {
namespace {

class BitcodeCompiler {
 public:
  BitcodeCompiler(const Session& session, const LinkJob& job)
      : session_(session),
        job_(job),
        toolchain_(toolchainFor(session)),
        plugin_(pluginFor(session, toolchain_)),
        temp_(session.keepTemps) {}

  Object compile(const Bitcode& module) const {
    Strings key = command();
    key.push_back(module.bytes);
    const std::string& folder = session_.workDir.empty() ? temp_.path() : session_.workDir;
    const std::string object = format("{}/bitcode/{}.o", folder, hashOf(key));
    derive(object, [&](const std::string& output) {
      generateCode(module, output);
      return toolchain_.files();
    });
    return readObject(module.name, MappedFile(object).bytes());
  }

 private:
  Strings command() const {
    Strings words{toolchain_.compiler, "-Qunused-arguments", "-O3"};
    if (job_.arch.ends_with("-generic")) words.emplace_back("-mcode-object-version=6");
    append(words, job_.flags);
    append(words, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + job_.arch, "-nogpulib", "-fno-lto"});
    append(words, codeGenerationFlags(plugin_, job_.maxThreads));
    if (!plugin_.empty()) append(words, {"-mllvm", "-fatlink-library"});
    return words;
  }

  void generateCode(const Bitcode& module, const std::string& output) const {
    const TempDir temp(session_.keepTemps);
    writeFile(temp.file("module.bc"), module.bytes);
    Command clang{command()};
    append(clang.words, {"-c", "-x", "ir", temp.file("module.bc"), "-o", output});
    session_.run(clang, format("compile the bitcode of {} for {}", module.name, job_.arch));
    if (!plugin_.empty()) sealObject(output);
  }

  const Session& session_;
  const LinkJob& job_;
  Toolchain toolchain_;
  std::string plugin_;
  TempDir temp_;
};

bool enterBlock(llvm::BitstreamCursor& cursor, unsigned id, const std::string& name) {
  while (!cursor.AtEndOfStream()) {
    const llvm::BitstreamEntry entry = unwrap(cursor.advance(), name);
    if (entry.Kind == llvm::BitstreamEntry::Record) {
      unwrap(cursor.skipRecord(entry.ID), name);
    } else if (entry.Kind != llvm::BitstreamEntry::SubBlock) {
      break;
    } else if (entry.ID == id) {
      check(cursor.EnterSubBlock(id), name);
      return true;
    } else {
      check(cursor.SkipBlock(), name);
    }
  }
  return false;
}

// The functions' attributes, as text. Loading the module would fail on a newer LLVM's bitcode.
std::string attributesIn(const std::string& name, std::string_view bytes) {
  constexpr size_t kMagicSize = 4;
  llvm::BitstreamCursor cursor(llvm::StringRef(bytes).drop_front(kMagicSize));
  std::string text;
  if (!enterBlock(cursor, llvm::bitc::MODULE_BLOCK_ID, name) ||
      !enterBlock(cursor, llvm::bitc::PARAMATTR_GROUP_BLOCK_ID, name))
    return text;
  for (;;) {
    const llvm::BitstreamEntry entry = unwrap(cursor.advanceSkippingSubblocks(), name);
    if (entry.Kind != llvm::BitstreamEntry::Record) return text;
    llvm::SmallVector<uint64_t> fields;
    unwrap(cursor.readRecord(entry.ID, fields), name);
    text.append(fields.begin(), fields.end());
  }
}

}  // namespace

std::optional<BitcodeTarget> targetOfBitcode(const std::string& name, std::string_view bytes) {
  if (!unwrap(llvm::getBitcodeTargetTriple({bytes, name}), name).starts_with("amdgcn"))
    return std::nullopt;
  const std::string attributes = attributesIn(name, bytes);
  const llvm::StringRef key = llvm::StringLiteral::withInnerNUL("target-cpu\0");
  // clang gives every kernel launch bounds.
  return {{llvm::StringRef(attributes).split(key).second.split('\0').first.str(),
           attributes.find("amdgpu-flat-work-group-size") != std::string::npos}};
}

std::vector<Object> compileBitcode(const Session& session, const LinkJob& job,
                                   const std::vector<Bitcode>& modules) {
  if (modules.empty()) return {};
  const BitcodeCompiler compiler(session, job);
  std::vector<Object> objects(modules.size());
  std::vector<std::exception_ptr> failures(modules.size());
  llvm::parallelFor(0, modules.size(), [&](size_t i) {
    try {
      objects[i] = compiler.compile(modules[i]);
    } catch (const std::exception&) {
      failures[i] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
  return objects;
}

}  // namespace fatlink::amdgpu
