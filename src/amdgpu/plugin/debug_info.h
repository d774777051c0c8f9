// What must be done to debug information so that a module can be reused, and cut.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MD5.h>

#include "references.h"

namespace fatlink::plugin {

// Every node that the module leads to. A variable's location is no node.
inline SetVector<MDNode*> metadataOf(Module& module) {
  SetVector<MDNode*> nodes;
  const auto add = [&](Metadata* item) {
    if (auto* node = dyn_cast_or_null<MDNode>(item)) nodes.insert(node);
  };
  const auto addAttachments = [&](auto& holder) {
    SmallVector<std::pair<unsigned, MDNode*>> attachments;
    holder.getAllMetadata(attachments);
    for (const auto& attachment : attachments) add(attachment.second);
  };
  for (NamedMDNode& list : module.named_metadata()) for_each(list.operands(), add);
  for_each(module.global_objects(), addAttachments);
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      addAttachments(instruction);
      for (DbgRecord& record : instruction.getDbgRecordRange()) {
        add(record.getDebugLoc().get());
        if (auto* label = dyn_cast<DbgLabelRecord>(&record))
          add(label->getLabel());
        else
          add(cast<DbgVariableRecord>(record).getVariable());
      }
    }
  }
  for (size_t done = 0; done < nodes.size();)
    for (const MDOperand& operand : nodes[done++]->operands()) add(operand.get());
  return nodes;
}

inline bool hasDebugInfo(const Module& module) {
  return module.getNamedMetadata("llvm.dbg.cu") != nullptr;
}

using Checksum = std::optional<DIFile::ChecksumInfo<StringRef>>;

// Any edit of a file changes its checksum.
inline void replaceChecksums(Module& module, function_ref<Checksum(const DIFile&)> replacement) {
  if (!hasDebugInfo(module)) return;
  DenseMap<DIFile*, DIFile*> files;
  for (MDNode* node : metadataOf(module)) {
    for (unsigned index = 0; index < node->getNumOperands(); ++index) {
      auto* file = dyn_cast_or_null<DIFile>(node->getOperand(index));
      if (file == nullptr || !file->getChecksum()) continue;
      DIFile*& made = files[file];
      if (made == nullptr)
        made = DIFile::get(module.getContext(), file->getFilename(), file->getDirectory(),
                           replacement(*file), file->getSource());
      node->replaceOperandWith(index, made);
    }
  }
}

// For bitcode, in which no checksum could be put back. A debugger gets them, and a profiler's line
// tables do without.
inline void dropChecksumsOfLineTables(Module& module) {
  if (all_of(module.debug_compile_units(), [](const DICompileUnit* unit) {
        return unit->getEmissionKind() == DICompileUnit::LineTablesOnly;
      }))
    replaceChecksums(module, [](const DIFile&) { return Checksum(); });
}

// Gives each file a checksum that follows from its name. Returns the real one for each of those.
inline json::Object hideChecksums(Module& module) {
  json::Object real;
  std::string standIn;
  replaceChecksums(module, [&](const DIFile& file) -> Checksum {
    if (file.getChecksum()->Kind != DIFile::CSK_MD5) return file.getChecksum();
    const std::string value = file.getChecksum()->Value.str();
    // Two modules of a link may have seen a file in different states.
    standIn = (file.getDirectory() + "\n" + file.getFilename()).str();
    do {
      standIn = toHex(MD5::hash(arrayRefFromStringRef(standIn)), /*LowerCase=*/true);
    } while (*real.try_emplace(standIn, value).first->second.getAsString() != value);
    return DIFile::ChecksumInfo<StringRef>(DIFile::CSK_MD5, standIn);
  });
  return real;
}

// The operands of metadata that hold a symbol's address.
inline SmallVector<std::pair<MDNode*, unsigned>> addressesInMetadata(Module& module) {
  SmallVector<std::pair<MDNode*, unsigned>> addresses;
  for (MDNode* node : metadataOf(module)) {
    for (unsigned index = 0; index < node->getNumOperands(); ++index) {
      References references;
      if (auto* constant = dyn_cast_or_null<ConstantAsMetadata>(node->getOperand(index)))
        addSymbolsIn(constant->getValue(), references);
      if (!references.symbols.empty()) addresses.emplace_back(node, index);
    }
  }
  return addresses;
}

// A piece shares its metadata with the whole module, so that can name no symbol. The address that a
// template has for an argument is lost, as it is whenever that function is inlined everywhere.
inline bool canShareMetadata(Module& module) {
  if (!hasDebugInfo(module))
    return none_of(module.global_values(), [](auto& symbol) { return symbol.isUsedByMetadata(); });
  return all_of(addressesInMetadata(module),
                [](auto& address) { return isa<DITemplateValueParameter>(address.first); });
}

inline void dropAddressesFromMetadata(Module& module) {
  if (hasDebugInfo(module))
    for (const auto& [node, index] : addressesInMetadata(module))
      node->replaceOperandWith(index, nullptr);
}

// A compile unit lists all of its source's variables, enumerations and using-declarations. A
// piece's lists only the piece's own variables, and the using-directives by which a debugger finds
// names. What belongs to no piece goes with the one that owns the variables.
class UnitLists {
 public:
  // `defined` are the symbols that some piece defines.
  UnitLists(Module& whole, const SymbolSet& defined) : attached_(variablesOf(defined)) {
    for (DICompileUnit* unit : whole.debug_compile_units())
      for (unsigned index = 0; index < unit->getNumOperands(); ++index)
        if (auto* items = dyn_cast_or_null<MDTuple>(unit->getOperand(index)))
          lists_.push_back({unit, index, items});
  }

  // The units then have this piece's lists, until the next call.
  void selectFor(Module& piece, bool takesTheRest) const {
    const DenseSet<Metadata*> own = variablesOf(make_pointer_range(piece.globals()));
    SetVector<MDNode*> units;
    for (const auto& [unit, index, all] : lists_) {
      SmallVector<Metadata*> items;
      for (Metadata* item : all->operands()) {
        const bool isOwn = attached_.contains(item) ? own.contains(item) : takesTheRest;
        if (isOwn) units.insert(unit);
        if (isOwn || isDirective(item)) items.push_back(item);
      }
      unit->replaceOperandWith(index, MDTuple::get(piece.getContext(), items));
    }
    for (MDNode* node : metadataOf(piece))
      if (isa<DICompileUnit>(node)) units.insert(node);
    for (MDNode* unit : units) piece.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(unit);
  }

  void restore() const {
    for (const auto& [unit, index, all] : lists_) unit->replaceOperandWith(index, all);
  }

 private:
  static bool isDirective(Metadata* item) {
    const auto* import = dyn_cast_or_null<DIImportedEntity>(item);
    return import != nullptr && import->getTag() == dwarf::DW_TAG_imported_module;
  }

  template <class Symbols>
  static DenseSet<Metadata*> variablesOf(const Symbols& symbols) {
    SmallVector<MDNode*> variables;
    for (GlobalValue* symbol : symbols)
      if (isa<GlobalVariable>(symbol) && !symbol->isDeclarationForLinker())
        cast<GlobalVariable>(symbol)->getMetadata(LLVMContext::MD_dbg, variables);
    return {variables.begin(), variables.end()};
  }

  SmallVector<std::tuple<DICompileUnit*, unsigned, MDTuple*>> lists_;
  DenseSet<Metadata*> attached_;
};

}  // namespace fatlink::plugin
