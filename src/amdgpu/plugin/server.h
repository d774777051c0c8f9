// Answers the requests that protocol.h lists.
#pragma once

#include <llvm/IR/StructuralHash.h>
#include <llvm/Support/Path.h>
#include <sys/resource.h>

#include "channel.h"
#include "diagnostics.h"
#include "digest.h"
#include "extraction.h"
#include "import.h"
#include "pipeline.h"

namespace fatlink::plugin {

class Server {
 public:
  Server(Module& module, StringRef directory, bool selfContained)
      : module_(module), channel_(directory), selfContained_(selfContained) {}

  // Goes on with the requests, if the driver has asked to advance.
  void resume() {
    if (!hasAdvanced_) return;
    reply(json::Object());
    serve();
  }

  void serve() {
    while (const std::optional<std::string> text = channel_.nextRequest()) {
      Expected<json::Value> request = json::parse(*text);
      const std::string fault =
          request ? faultOfRequest(*request, served_) : toString(request.takeError());
      if (!fault.empty()) {
        reply(json::Object{{"error", fault}});
        continue;
      }
      const auto& [name, argument] = *request->getAsObject()->begin();
      served_.insert(name);
      if (name == "compile" || name == "advance") return compile(name == "advance");
      if (name == "skip") return skip(*argument.getAsArray());
      json::Object answer;
      if (Error error = answerTo(name, argument, answer))
        answer = json::Object{{"error", toString(std::move(error))}};
      reply(std::move(answer));
    }
    if (channel_.isScripted() && !errorToBool(endScript()))
      return pieces_.empty() ? compile(false) : skip({});
    module_.getContext().emitError("fatlink has stopped");
    skip({});
  }

 private:
  void reply(json::Object answer) {
    consumeError(channel_.deliver("answer", lineOf(std::move(answer))));
  }

  void compile(bool stopsAtInliner) {
    if (!hasAdvanced_) recordDiagnostics(module_, channel_.file("whole.log"), false);
    if (lists_) lists_->restore();
    hasAdvanced_ = stopsAtInliner;
  }

  Error endScript() {
    for (size_t number = firstListed_; number < pieces_.size(); ++number)
      if (Error error = write(number)) return error;
    if (pieces_.empty()) return channel_.deliver(kFunctionsLeft, "");
    std::string names(1, '\0');
    for (const Function& function : module_)
      if (!function.isDeclarationForLinker()) names.append(function.getName()).push_back('\0');
    return channel_.deliver(kFunctionsLeft, names);
  }

  Error answerTo(StringRef name, const json::Value& argument, json::Object& answer) {
    if (name == "import") return importPartition(module_, *argument.getAsObject());
    if (name == "declared") return declared(answer);
    if (name == "digest") return digest(*argument.getAsObject(), answer);
    if (name == "cut") return cut(answer);
    if (name == "join") return join(*argument.getAsObject(), answer);
    if (name == "define") return define(*argument.getAsArray(), answer);
    for (const json::Value& item : *argument.getAsArray())
      if (Error error = name == "write" ? write(*item.getAsInteger()) : describe(item))
        return error;
    return Error::success();
  }

  static Error describe(const json::Value& request) {
    const StringRef path = *request.getAsObject()->getString("file");
    Expected<json::Value> symbols = describeBitcode(path);
    if (!symbols)
      return createStringError(inconvertibleErrorCode(), *request.getAsObject()->getString("name") +
                                                             ": " + toString(symbols.takeError()));
    return writeFile((path + ".json").str(),
                     lineOf(json::Object{{"symbols", std::move(*symbols)}}));
  }

  Error declared(json::Object& answer) {
    json::Array names;
    for (const GlobalValue& symbol : module_.global_values())
      if (symbol.isDeclaration()) names.push_back(symbol.getName().str());
    answer["symbols"] = std::move(names);
    return Error::success();
  }

  // An object records only the last part of its source's name, and bitcode all of it.
  Error digest(const json::Object& request, json::Object& answer) {
    const bool forObject = *request.getBoolean("object");
    if (forObject)
      module_.setSourceFileName(sys::path::filename(module_.getSourceFileName()).str());
    if (!forObject) dropChecksumsOfLineTables(module_);
    answer["checksums"] =
        *request.getBoolean("hide_checksums") ? hideChecksums(module_) : json::Object();
    const auto readsFiles = [](StringRef assembly) {
      return assembly.contains_insensitive(".include") || assembly.contains_insensitive(".incbin");
    };
    if (!anyAssembly(module_, readsFiles)) answer["digest"] = digestOfWhole(module_, forObject);
    json::Array kernels;
    for (const Function* kernel : kernelsNotIn({}, module_)) kernels.push_back(symbolOf(*kernel));
    answer["kernels"] = std::move(kernels);
    rusage used{};
    ::getrusage(RUSAGE_SELF, &used);
    answer["cpu"] = ((used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000) +
                    used.ru_utime.tv_usec + used.ru_stime.tv_usec;
    return Error::success();
  }

  Error cut(json::Object& answer) {
    const SmallVector<Function*> unnamed = nameUnnamedFunctions(module_);
    if (canBeCut(module_) && (!selfContained_ || keepsOnlyWhatKernelsReach(module_)))
      pieces_ = cutter_.emplace(module_, selfContained_).cut();
    if (!pieces_.empty()) {
      dropTypeNames(module_);
      dropAddressesFromMetadata(module_);
      SymbolSet defined;
      for (const Piece& piece : pieces_) defined.set_union(piece.definitions);
      lists_.emplace(module_, defined);
    } else {
      for (Function* function : unnamed) function->setName("");
    }
    return list(0, answer);
  }

  // The compiler lays out the LDS of a callee for all its kernels together. It takes a call through
  // a pointer to need the most registers of any function.
  Error join(const json::Object& called, json::Object& answer) {
    const size_t known = joining_.size();
    for (const auto& [name, isVouchedFor] : called) {
      StringRef original = name;
      while (module_.getFunction(original) == nullptr && original.contains('.'))
        original = original.rsplit('.').first;
      Function* function = module_.getFunction(original);
      const auto holds = [&](const Piece& piece) { return piece.definitions.contains(function); };
      if (function != nullptr && cutter_->hasPointers() && any_of(pieces_, [&](const Piece& piece) {
            return holds(piece) && !cutter_->involvesPointers(piece);
          }))
        joining_.insert(function);
      if (count_if(pieces_, holds) < 2) continue;
      const auto isLdsVariable = [](GlobalValue* symbol) {
        return isa<GlobalVariable>(symbol) && isLds(*symbol);
      };
      const auto usesLds = [&](GlobalValue* each) {
        return any_of(cutter_->referencesIn(each).symbols, isLdsVariable);
      };
      if (!*isVouchedFor.getAsBoolean() ||
          any_of(cutter_->pieceOwning(function).definitions, usesLds))
        joining_.insert(function);
    }
    if (joining_.size() == known) return list(pieces_.size(), answer);
    pieces_ = cutter_->cut(joining_);
    return list(0, answer);
  }

  Error define(const json::Array& names, json::Object& answer) {
    const size_t first = pieces_.size();
    for (const json::Value& name : names)
      if (GlobalValue* function = cutter_ ? module_.getFunction(*name.getAsString()) : nullptr)
        if (!function->isDeclarationForLinker()) pieces_.push_back(cutter_->pieceOwning(function));
    return list(first, answer);
  }

  Error list(size_t first, json::Object& answer) {
    firstListed_ = first;
    json::Array records;
    json::Array functions;
    DenseMap<Function*, size_t> places;
    for (const Piece& piece : drop_begin(pieces_, first)) {
      json::Array members;
      for (GlobalValue* definition : piece.definitions) {
        auto* function = dyn_cast<Function>(definition);
        if (function == nullptr) continue;
        const auto [entry, isNew] = places.try_emplace(function, functions.size());
        if (isNew)
          functions.push_back(json::Object{{"name", function->getName().str()},
                                           {"hash", utohexstr(StructuralHash(*function, true))}});
        members.push_back(entry->second);
      }
      const auto isKernelRoot = [](GlobalValue* root) {
        return isa<Function>(root) && isKernel(*cast<Function>(root));
      };
      records.push_back(json::Object{{"digest", digestOfPiece(*moduleOf(piece))},
                                     {"size", piece.instructions},
                                     {"kernels", count_if(piece.roots, isKernelRoot)},
                                     {"roots", piece.roots.size()},
                                     {"functions", std::move(members)}});
    }
    answer["functions"] = std::move(functions);
    answer["pieces"] = std::move(records);
    answer["promoted"] = json::Array(promoted_.keys());
    return Error::success();
  }

  std::unique_ptr<Module> moduleOf(const Piece& piece) {
    std::unique_ptr<Module> module = extract(module_, *cutter_, piece, promoted_);
    if (hasDebugInfo(module_))
      lists_->selectFor(*module, any_of(piece.roots, IsaPred<GlobalVariable>));
    return module;
  }

  Error write(size_t number) {
    if (number >= pieces_.size())
      return createStringError(inconvertibleErrorCode(), "there is no such piece");
    return channel_.deliver(std::to_string(number) + ".bc",
                            bitcodeOf(*moduleOf(pieces_[number]), false));
  }

  void skip(const json::Array& diagnostics) {
    for (const json::Value& record : diagnostics) replayDiagnostic(module_, *record.getAsObject());
    forgetAnalyses(module_);
    emptyModule(module_);
  }

  Module& module_;
  Channel channel_;
  bool selfContained_;
  bool hasAdvanced_ = false;
  StringSet<> served_;
  SymbolSet joining_;
  std::optional<Cutter> cutter_;
  std::optional<UnitLists> lists_;
  std::vector<Piece> pieces_;
  size_t firstListed_ = 0;
  StringSet<> promoted_;
};

}  // namespace fatlink::plugin
