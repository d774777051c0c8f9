#include "amdgpu/bitcode.h"

#include <llvm/Bitcode/BitcodeReader.h>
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

}  // namespace

bool isDeviceBitcode(const std::string& name, std::string_view bytes) {
  return unwrap(llvm::getBitcodeTargetTriple({bytes, name}), name).starts_with("amdgcn");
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
