// The plugin's part in link-time optimisation. It describes each module's symbols, from which the
// driver plans partitions, and it fills an empty module with the definitions of one partition.
#pragma once

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/IRMover.h>
#include <llvm/Support/MemoryBuffer.h>

#include "bounds.h"
#include "copies.h"
#include "digest.h"
#include "linkage.h"
#include "repairs.h"
#include "summary.h"

namespace fatlink::plugin {

// The waves that the kernels which call this function through a pointer ask for.
constexpr StringRef kCallersWavesAttribute = "fatlink-callers-waves";

// IRMover drops a constructor whose COMDAT key it does not move, and the list of constructors goes
// to the partition of variables. A local key, such as AddressSanitizer's, has no duplicate to
// avoid.
inline void dropLocalConstructorKeys(Module& module) {
  for (const char* name : {"llvm.global_ctors", "llvm.global_dtors"}) {
    GlobalVariable* list = module.getNamedGlobal(name);
    if (list == nullptr || !list->hasInitializer()) continue;
    SmallVector<Constant*> entries;
    for (Value* operand : list->getInitializer()->operands()) {
      auto* entry = cast<ConstantStruct>(operand);
      auto* key = dyn_cast<GlobalValue>(entry->getOperand(2)->stripPointerCasts());
      if (key != nullptr && key->hasLocalLinkage())
        entries.push_back(
            ConstantStruct::get(entry->getType(), entry->getOperand(0), entry->getOperand(1),
                                Constant::getNullValue(entry->getOperand(2)->getType())));
      else
        entries.push_back(entry);
    }
    list->setInitializer(ConstantArray::get(cast<ArrayType>(list->getValueType()), entries));
  }
}

// Function bodies are read when they are first needed.
inline Expected<std::unique_ptr<Module>> openBitcode(StringRef path, LLVMContext& context) {
  auto buffer = MemoryBuffer::getFile(path, false, false);
  if (!buffer) return errorCodeToError(buffer.getError());
  auto module = getOwningLazyBitcodeModule(std::move(*buffer), context);
  if (!module) return module;
  for (GlobalValue& symbol : (*module)->global_values())
    if (!symbol.hasName()) symbol.setName("unnamed");
  repairFrontEndOutput(**module);
  nameStaticVariables(**module);
  makeRuntimeStubsDiscardable(**module);
  dropLocalConstructorKeys(**module);
  return module;
}

inline StringRef kindOf(GlobalValue& symbol) {
  if (const Function* function = functionBehind(&symbol))
    return isKernel(*function) ? "kernel" : isa<GlobalAlias>(symbol) ? "alias" : "function";
  if (isLds(symbol)) return "lds";
  return isLiteral(symbol) ? "literal" : isKnownConstant(symbol) ? "constant" : "variable";
}

inline StringRef linkageOf(GlobalValue& symbol) {
  // An LDS array without a bound needs no definition.
  const bool dynamic =
      isLds(symbol) && sizeOf(*cast<GlobalVariable>(symbol.getAliaseeObject())) == 0;
  if (symbol.isDeclarationForLinker())
    return symbol.hasExternalWeakLinkage() || dynamic ? "optional" : "declared";
  if (symbol.hasLocalLinkage() || symbol.hasAppendingLinkage()) return "local";
  return symbol.isInterposable() ? "weak" : symbol.isWeakForLinker() ? "odr" : "strong";
}

// One record for each symbol. They refer to each other by their places in the list.
inline Expected<json::Value> describeBitcode(StringRef path) {
  LLVMContext context;
  auto opened = openBitcode(path, context);
  if (!opened) return opened.takeError();
  Module& module = **opened;
  if (Error error = module.materializeAll()) return error;

  MapVector<GlobalValue*, size_t> places;
  for (GlobalValue& symbol : module.global_values())
    if (!isUsedList(symbol) && !(isa<Function>(symbol) && cast<Function>(symbol).isIntrinsic()))
      places.insert({&symbol, places.size()});
  const auto placesOf = [&](const SymbolSet& symbols) {
    json::Array list;
    for (GlobalValue* symbol : symbols)
      if (places.count(symbol) != 0) list.push_back(places[symbol]);
    return list;
  };
  SymbolSet used = usedList(module, false);
  used.set_union(usedList(module, true));

  json::Array records;
  for (const auto& [symbol, place] : places) {
    const References references = referencesOf(*symbol);
    const bool exported = !symbol->hasHiddenVisibility() && !symbol->isDiscardableIfUnused();
    json::Object record{
        {"name", symbol->getName().str()},         {"kind", kindOf(*symbol)},
        {"linkage", linkageOf(*symbol)},           {"exported", exported},
        {"used", used.contains(symbol)},           {"size", references.instructions},
        {"callees", placesOf(references.callees)}, {"addresses", placesOf(references.addresses)}};
    if (const auto* function = dyn_cast<Function>(symbol)) {
      std::set<std::string> signatures;
      for (FunctionType* type : references.indirectCalls)
        signatures.insert(signatureOf(type, module));
      record["indirect_calls"] = json::Array(signatures);
      record["signature"] = signatureOf(function->getFunctionType(), module);
      record["waves"] = wavesOf(*function).first;
    }
    records.push_back(std::move(record));
  }
  return records;
}

struct Imported {
  SmallVector<std::string> copies;
  SmallVector<std::pair<std::string, std::string>> aliases;
};

// `request` names the symbols of one module that the partition owns, copies or only refers to. A
// local one with a suffix has one identity in the program, under its name with that suffix.
inline Error importFrom(const json::Object& request, bool dataPartition, IRMover& mover,
                        Imported& imported) {
  auto opened = openBitcode(*request.getString("file"), mover.getModule().getContext());
  if (!opened) return opened.takeError();
  Module& source = **opened;
  if (Error error = source.materializeMetadata()) return error;
  const SymbolSet retained = usedList(source, false);

  SmallVector<GlobalValue*> moved;
  SmallVector<GlobalAlias*> aliases;
  SmallVector<std::string> kept;
  for (const json::Value& item : *request.getArray("symbols")) {
    const json::Object& fields = *item.getAsObject();
    GlobalValue* symbol = source.getNamedValue(*fields.getString("name"));
    if (const auto suffix = fields.getString("suffix"); suffix && symbol->hasLocalLinkage()) {
      symbol->setName(symbol->getName() + *suffix);
      shareAs(*symbol, GlobalValue::ExternalLinkage, GlobalValue::HiddenVisibility);
    }
    const StringRef role = *fields.getString("role");
    if (role == "declare") continue;
    if (role == "copy" && isa<GlobalAlias>(symbol)) {
      aliases.push_back(cast<GlobalAlias>(symbol));
      continue;
    }
    if (role == "copy" && !symbol->hasLocalLinkage())
      imported.copies.push_back(symbol->getName().str());
    if (role == "own" && retained.contains(symbol)) kept.push_back(symbol->getName().str());
    // The driver has chosen among the definitions, so none is replaced later.
    if (symbol->isWeakForLinker()) symbol->setLinkage(GlobalValue::WeakODRLinkage);
    if (auto* object = dyn_cast<GlobalObject>(symbol)) object->setComdat(nullptr);
    if (auto* function = dyn_cast<Function>(symbol)) {
      if (Error error = function->materialize()) return error;
      // A list of a call's possible targets names functions that the partition may lack.
      for (Instruction& instruction : instructions(*function))
        instruction.setMetadata(LLVMContext::MD_callees, nullptr);
      if (fields.getBoolean("other_callers").value_or(false))
        function->addFnAttr(kOtherCallersAttribute);
      if (const auto waves = fields.getInteger("waves"))
        function->addFnAttr(kCallersWavesAttribute, std::to_string(*waves));
    }
    moved.push_back(symbol);
  }
  for (const GlobalAlias* alias : aliases)
    imported.aliases.emplace_back(alias->getName(), alias->getAliaseeObject()->getName());

  // An import leaves behind the module's assembly and the debug information of its variables.
  if (Error error = mover.move(
          std::move(*opened), moved, [](GlobalValue&, const IRMover::ValueAdder&) {},
          !dataPartition))
    return error;
  for (const std::string& name : kept)
    appendToUsed(mover.getModule(), mover.getModule().getNamedValue(name));
  return Error::success();
}

inline Error importPartition(Module& module, const json::Object& partition) {
  IRMover mover(module);
  Imported imported;
  for (const json::Value& item : *partition.getArray("modules")) {
    const json::Object& request = *item.getAsObject();
    if (Error error = importFrom(request, *partition.getBoolean("data"), mover, imported))
      return createStringError(inconvertibleErrorCode(),
                               *request.getString("name") + ": " + toString(std::move(error)));
  }
  for (const auto& [name, target] : imported.aliases)
    if (GlobalValue* alias = module.getNamedValue(name); alias && module.getNamedValue(target))
      alias->replaceAllUsesWith(module.getNamedValue(target));
  for (const std::string& name : imported.copies) {
    GlobalValue* copy = module.getNamedValue(name);
    if (auto* function = dyn_cast<Function>(copy))
      makePrivateCopy(*function);
    else
      copy->setLinkage(isLds(*copy) ? GlobalValue::LinkOnceODRLinkage
                                    : GlobalValue::AvailableExternallyLinkage);
  }
  module.setSourceFileName("unit");
  return Error::success();
}

// LDS lives for one launch. If all that a launch can run is here, no other code sees a variable.
inline void privatiseLdsIfClosed(Module& module) {
  if (!dependentOnLink(module).empty() ||
      !reachedFromOutside(module, kernelsNotIn({}, module)).empty())
    return;
  for (GlobalVariable& variable : module.globals())
    if (isLds(variable) && variable.hasLinkOnceLinkage())
      variable.setLinkage(GlobalValue::InternalLinkage);
}

// A kernel has as many registers as its largest callee, so each callee is held to the waves that
// the kernel asks for. LLVM ignores a minimum that allows more registers than it would by itself.
inline void passOnMinimumWaves(Module& module) {
  for (Function& caller : module) {
    const unsigned waves = isKernel(caller)
                               ? wavesOf(caller).first
                               : caller.getFnAttributeAsParsedInteger(kCallersWavesAttribute);
    if (waves <= 1) continue;
    for (Function* callee : reachOf(&caller)) {
      const auto [least, most] = wavesOf(*callee);
      if (least < waves && !callee->isDeclaration())
        callee->addFnAttr(kWavesAttribute, std::to_string(waves) +
                                               (most >= waves ? "," + std::to_string(most) : ""));
    }
  }
}

}  // namespace fatlink::plugin
