#include "amdgpu/link/bitcode_compiler.h"

#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>

#include "admission/job_slots.h"
#include "amdgpu/compile/clang.h"
#include "amdgpu/compile/module.h"
#include "amdgpu/target.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

Object stubOf(const Bitcode& module, const Target& target) {
  Object stub;
  stub.name = module.name;
  stub.bytes = module.bytes;
  stub.flags = target.elfFlags();
  for (const IrSymbol& symbol : module.symbols) {
    if (symbol.linkage == IrSymbol::Linkage::Local) continue;
    // A kernel stands for its descriptor, which is no function.
    const bool isKernel = symbol.kind == IrSymbol::Kind::Kernel;
    stub.symbols.push_back(
        {.name = symbol.name,
         .place = symbol.isDefined() ? Symbol::Place::Absolute : Symbol::Place::Undefined,
         .isWeak = symbol.linkage != IrSymbol::Linkage::Strong &&
                   symbol.linkage != IrSymbol::Linkage::Declared,
         .isHidden =
             !(isKernel || symbol.exported || symbol.used) || symbol.kind == IrSymbol::Kind::Lds,
         .isFunction = symbol.isCode() && !isKernel});
  }
  return stub;
}

}  // namespace

BitcodeCompiler::BitcodeCompiler(const Session& session, const LinkJob& job,
                                 std::vector<Bitcode> modules)
    : session_(session),
      job_(job),
      modules_(std::move(modules)),
      written_(modules_.size()),
      temp_(session.keepTemps) {
  const std::string plugin = pluginFor(session);
  const auto probe = [&](const Flags&) { return command() + Strings{"-x", "ir"}; };
  backEnd_ = backEndOf(session, probeFrontEnd(session, probe, {}),
                       {plugin, PluginMode::Object, job.maxThreads, {"-fatlink-link-time"}}, "");
  for (Bitcode& module : modules_) module.hash = hashOfBytes(module.bytes);
}

Strings BitcodeCompiler::command() const {
  return bitcodeCommand(session_.toolchain(), job_.arch, job_.flags);
}

// The module starts empty, and the plugin reads the bitcode.
Strings BitcodeCompiler::pluginCommand(const Plugin& plugin, const std::string& output) const {
  Strings argv = backEnd_.argv + plugin.flagsFor(backEnd_.argv);
  if (backEnd_.ignoresWarnings) argv.emplace_back("-w");
  return argv + Strings{"-Wno-override-module", "-x", "ir", "/dev/null", "-o", output};
}

std::string BitcodeCompiler::fileOf(const Bitcode& module) {
  const size_t index = &module - modules_.data();
  std::string path = temp_.file(format("{}.bc", index));
  std::call_once(written_[index], [&] { writeFile(path, module.bytes); });
  return path;
}

Action BitcodeCompiler::describing(const Bitcode& module) const {
  return {.tool = backEnd_.tool,
          .outputs = {"symbols"},
          .cutOff = CutOff::Bitcode,
          .digest = module.hash};
}

void BitcodeCompiler::describe(const std::vector<Bitcode*>& modules) {
  llvm::json::Array files;
  for (const Bitcode* module : modules)
    files.push_back(llvm::json::Object{{"file", fileOf(*module)}, {"name", module->name}});
  talkToPlugin(session_,
               {.command = {pluginCommand({backEnd_.plugin.path, PluginMode::Stock}, "/dev/null")},
                .label = {"survey of bitcode", job_.arch}},
               [&](PluginConnection& connection) {
                 connection.ask("describe", llvm::json::Array(files));
                 connection.end("skip", llvm::json::Array());
               });
  for (Bitcode* module : modules) {
    const std::string description = readFile(fileOf(*module) + ".json");
    module->symbols = parseIrSymbols(description);
    session_.cache->put(describing(*module), {{}, {description}});
  }
}

Object BitcodeCompiler::compileAlone(const Bitcode& module) {
  Strings argv = command();
  append(argv, backEnd_.plugin.flagsFor(argv));
  const std::string output = fileOf(module) + ".o";
  session_.runTool({argv + Strings{"-c", "-x", "ir", fileOf(module), "-o", output}},
                   format("compile the bitcode of {} for {}", module.name, job_.arch));
  return readObject(module.name, readFile(output));
}

std::vector<Object> BitcodeCompiler::stubs() {
  std::vector<Object> objects(modules_.size());
  if (backEnd_.plugin.path.empty()) {
    if (!modules_.empty()) session_.tally().note(*backEnd_.refusal);
    runInParallel(modules_.size(), [&](size_t i) { objects[i] = compileAlone(modules_[i]); });
    return objects;
  }
  // A compiler reads this much in many times what it takes to start.
  constexpr uint64_t kBytesPerBatch = 4 << 20;
  std::vector<std::vector<Bitcode*>> batches;
  uint64_t filled = kBytesPerBatch;
  std::vector<Action> actions;
  actions.reserve(modules_.size());
  for (const Bitcode& module : modules_) actions.push_back(describing(module));
  session_.cache->prefetch(actions);
  for (Bitcode& module : modules_) {
    if (const std::optional<Result> known = session_.cache->peek(describing(module))) {
      module.symbols = parseIrSymbols(known->outputs.front());
      continue;
    }
    if (filled >= kBytesPerBatch) {
      batches.emplace_back();
      filled = 0;
    }
    batches.back().push_back(&module);
    filled += module.bytes.size();
  }
  runInParallel(batches.size(), [&](size_t index) { describe(batches[index]); });
  for (size_t i = 0; i < modules_.size(); ++i)
    objects[i] = stubOf(modules_[i], *Target::parse(job_.arch));
  return objects;
}

// A partition whose modules are unchanged is not even read. In any other, the pieces that are
// unchanged are not generated.
Object BitcodeCompiler::compilePartition(const Partition& partition) {
  Strings contents{format("{} {}", partition.isData, backEnd_.ignoresWarnings)};
  for (const auto& [module, symbols] : partition.imports)
    append(contents, {module->hash,
                      llvm::formatv("{0}", llvm::json::Value(llvm::json::Array(symbols))).str()});
  const Action action = backEnd_.action(CutOff::Partition, hashOf(contents), partition.kernels);
  std::optional<Result> code = backEnd_.refusal ? std::nullopt : session_.cache->find(action);
  if (!code) {
    llvm::json::Array modules;
    for (const auto& [module, symbols] : partition.imports)
      modules.push_back(llvm::json::Object{{"file", fileOf(*module)},
                                           {"name", module->name},
                                           {"symbols", llvm::json::Array(symbols)}});
    const TempDir temp(session_.keepTemps);
    const std::string output = temp.file("unit.o");
    BackEnd backEnd = backEnd_;
    backEnd.subject = partition.name + backEnd.subject;
    Generated generated;
    talkToPlugin(
        session_,
        {.command = {pluginCommand(backEnd_.plugin, output)}, .label = {"partition", job_.arch}},
        [&](PluginConnection& connection) {
          connection.ask("import", llvm::json::Object{{"data", partition.isData},
                                                      {"modules", llvm::json::Array(modules)}});
          generated = generate(session_, backEnd, connection, output);
        });
    expectSuccess(generated, format("compile the bitcode of {} for {}", partition.name, job_.arch));
    sealObject(output);
    code = {Outcome(generated), {readFile(output), ""}};
    if (generated.isRepeatable) session_.cache->put(action, *code);
  }
  std::fputs(code->output.c_str(), stderr);
  return readObject(partition.name, std::move(code->outputs.front()));
}

// The partitions come first, so that the link takes the weak definitions that the plan chose.
std::vector<Object> BitcodeCompiler::replaceStubs(std::vector<Object> objects) {
  if (backEnd_.plugin.path.empty()) return objects;
  std::map<const char*, const Bitcode*> byBytes;
  for (const Bitcode& module : modules_) byBytes[module.bytes.data()] = &module;
  std::vector<Participant> inputs;
  inputs.reserve(objects.size());
  for (const Object& object : objects) inputs.push_back({&object, byBytes[object.bytes.data()]});
  const std::vector<Partition> partitions = planPartitions(inputs);

  std::vector<size_t> order(partitions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return partitions[i].instructions; });
  std::vector<Object> linked(partitions.size());
  runInParallel(order.size(),
                [&](size_t i) { linked[order[i]] = compilePartition(partitions[order[i]]); });
  for (size_t i = 0; i < objects.size(); ++i)
    if (inputs[i].bitcode == nullptr) linked.push_back(std::move(objects[i]));
  return linked;
}

}  // namespace fatlink::amdgpu
