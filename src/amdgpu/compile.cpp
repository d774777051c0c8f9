// Compiles device code, in one run of clang.
#include "amdgpu/clang.h"
#include "amdgpu/code_generation.h"
#include "amdgpu/plugin/contract.h"
#include "amdgpu/precompiled_header.h"
#include "amdgpu/steps.h"
#include "amdgpu/summary.h"
#include "amdgpu/target.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"

namespace fatlink::amdgpu {
namespace {

Strings actionFlags(Emit emit) {
  switch (emit) {
    case Emit::Object:
      return {"-c", "-Xclang", "-emit-obj"};
    case Emit::Assembly:
      return {"-c", "-Xclang", "-S"};
    case Emit::Ir:
      return {"-c", "-Xclang", "-emit-llvm", "-Xclang", "-no-emit-llvm-uselists"};
    case Emit::Preprocessed:
      return {"-E"};
  }
  return {};
}

class ClangCompile {
 public:
  ClangCompile(const Session& session, const CompileJob& job)
      : session_(session),
        job_(job),
        toolchain_(toolchainFor(session)),
        installation_(installationFor(toolchain_, job.arch, job.unit.flags)),
        temp_(session.keepTemps),
        shared_(deviceCommand(toolchain_, job.arch, languageFlags())) {}

  Strings run() {
    Strings words = shared_;
    if (session_.color) words.emplace_back("-fcolor-diagnostics");
    if (job_.emit != Emit::Preprocessed) append(words, backEndFlags());
    const bool incremental = job_.emit == Emit::Object && !session_.workDir.empty() &&
                             session_.launcher.empty() && !session_.dryRun;
    if (incremental && job_.precompile)
      header_ = precompiledHeaderFor(session_, toolchain_, {job_.unit.source, shared_, shared_});
    if (incremental && !plugin_.empty())
      compileUnlessKnown(words);
    else
      compile(words);
    return session_.dryRun ? Strings() : dependencies();
  }

 private:
  Strings languageFlags() const {
    Strings flags;
    if (toolchain_.needsPlugin() && (job_.maxThreads || !job_.wrapperKernels.empty()))
      flags.push_back(format("--gpu-max-threads-per-block={}", plugin::kNoLaunchBounds));
    append(flags, job_.unit.flags);
    return flags;
  }

  Strings backEndFlags() {
    if (job_.lto) fail("--lto is for NVIDIA architectures: for {}, leave it out", job_.arch);
    Target::parse(job_.arch)->rules();
    plugin_ = pluginFor(session_, toolchain_);
    Strings flags = codeGenerationFlags(plugin_, job_.maxThreads);
    if (job_.wrapperKernels.empty()) return flags;
    if (plugin_.empty()) fail("wrapper kernels can be dropped only with clang 22 or older");
    append(flags, {"-mllvm", "-fatlink-wrapper-kernels=" + job_.wrapperKernels});
    return flags;
  }

  void compile(Strings words) const {
    const std::string task = format("compile {} for {}", job_.unit.source, job_.arch);
    const std::string depfile = temp_.file("unit.d");
    append(words, header_.flags);
    append(words, actionFlags(job_.emit));
    append(words, {"-cuid=" + job_.unit.id, job_.unit.source, "-o", job_.output});
    if (installation_.writesDeviceDepfile)
      append(words, {"-MD", "-MF", depfile});
    else if (session_.launcher.empty())
      append(words, frontEndDepfileFlags(depfile));
    words.insert(words.begin(), session_.launcher.begin(), session_.launcher.end());
    session_.run({words}, task);
    if (job_.emit == Emit::Object && !plugin_.empty() && !session_.dryRun) sealObject(job_.output);
    if (!session_.launcher.empty() && !isFile(depfile)) listIncludes(depfile, task);
  }

  // A launcher brings back only a depfile that the compiler's driver was asked for, if that.
  void listIncludes(const std::string& depfile, const std::string& task) const {
    Command command{shared_};
    append(command.words, frontEndDepfileFlags(depfile));
    append(command.words, {"-fsyntax-only", "-Xclang", "-Eonly", job_.unit.source});
    Session::expectSuccess(command, session_.attempt(command, Output::Capture), task);
  }

  // Early cut-off. The record ties the last object to the IR and the command that it came from. The
  // IR holds the device libraries' part, and the command the plugin's hash.
  void compileUnlessKnown(Strings words) const {
    const std::string record =
        format("{}/ir-{}", session_.workDir, hashOf({absolutePath(job_.destination)}));
    Strings key = shared_;
    append(key, {plugin_, std::to_string(job_.maxThreads.value_or(0)), job_.wrapperKernels});
    for (const std::string& file : toolchain_.files()) key.push_back(stampOf(file));
    const auto fingerprint = [&](const std::string& object) {
      return hashOf({hashOf(key), readFile(object)}) + " ";
    };

    std::string known;
    if (isFile(record) && isFile(job_.destination)) {
      const std::string last = readFile(record);
      if (const std::string same = fingerprint(job_.destination); last.starts_with(same))
        known = last.substr(same.size());
    }
    append(words, {"-mllvm", "-fatlink-digest-file=" + temp_.file("digest"), "-mllvm",
                   "-fatlink-known-digest=" + known});
    compile(words);
    const std::string digest = readFile(temp_.file("digest"));
    if (digest == known) return copyFile(job_.destination, job_.output);
    makeDirectories(session_.workDir);
    updateFile(record, fingerprint(job_.output) + digest);
  }

  Strings dependencies() const {
    Strings files{job_.unit.source};
    append(files, header_.sourceFiles(parseDepfile(readFile(temp_.file("unit.d")))));
    append(files, installation_.deviceLibraries);
    append(files, toolchain_.files());
    return files;
  }

  const Session& session_;
  const CompileJob& job_;
  Toolchain toolchain_;
  Installation installation_;
  TempDir temp_;
  Strings shared_;  // The part of the command that a library's sources have in common.
  std::string plugin_;
  PrecompiledHeader header_;
};

}  // namespace

Strings compile(const Session& session, const CompileJob& job) {
  return ClangCompile(session, job).run();
}

}  // namespace fatlink::amdgpu
