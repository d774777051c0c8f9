// Records what the optimiser and the code generator say, so that a later compile can say it again.
// Clang then finds the place in today's source, and applies today's pragmas and -W flags.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Support/FileSystem.h>

#include "summary.h"

namespace fatlink::plugin {

// Writes one line for each warning. That of a failed optimisation, such as a loop that was not
// unrolled, holds all that is needed to repeat it. Any other is an empty record.
class DiagnosticRecorder : public DiagnosticHandler {
 public:
  DiagnosticRecorder(LLVMContext& context, std::string log, bool quiet, bool canRepeat)
      : next_(context.getDiagnosticHandler()),
        log_(std::move(log)),
        quiet_(quiet),
        canRepeat_(canRepeat) {}

  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() != DS_Warning) return next_->handleDiagnostics(diagnostic);
    std::error_code error;
    raw_fd_ostream(log_, error, sys::fs::OF_Append)
        << lineOf(canRepeat_ ? recordOf(diagnostic) : json::Object());
    return quiet_ || next_->handleDiagnostics(diagnostic);
  }

 private:
  static json::Object recordOf(const DiagnosticInfo& diagnostic) {
    const auto* failure = dyn_cast<DiagnosticInfoOptimizationFailure>(&diagnostic);
    if (failure == nullptr) return {};
    json::Object record{{"function", failure->getFunction().getName().str()},
                        {"pass", failure->getPassName().str()},
                        {"message", failure->getMsg()}};
    if (!failure->isLocationAvailable()) return record;
    const DiagnosticLocation place = failure->getLocation();
    record["file"] = place.getRelativePath().str();
    record["path"] = place.getAbsolutePath();
    record["line"] = place.getLine();
    record["column"] = place.getColumn();
    return record;
  }

  std::unique_ptr<DiagnosticHandler> next_;
  std::string log_;
  bool quiet_;
  bool canRepeat_;  // Not what lld would say, in its own words.
};

inline void recordDiagnostics(Module& module, const Twine& log, bool quiet, bool canRepeat = true) {
  LLVMContext& context = module.getContext();
  context.setDiagnosticHandler(
      std::make_unique<DiagnosticRecorder>(context, log.str(), quiet, canRepeat));
}

inline void replayDiagnostic(Module& module, const json::Object& record) {
  LLVMContext& context = module.getContext();
  // A copy's name is that of its original with suffixes.
  StringRef name = *record.getString("function");
  while (module.getFunction(name) == nullptr && name.contains('.')) name = name.rsplit('.').first;
  const Function* function = module.getFunction(name);
  if (function == nullptr || function->isDeclaration())
    function = &*find_if(module, [](const Function& any) { return !any.isDeclaration(); });

  DebugLoc place;
  if (const auto file = record.getString("file"); file && function->getSubprogram() != nullptr) {
    StringRef directory = *record.getString("path");
    directory.consume_back(*file);
    auto* scope = DILexicalBlockFile::get(context, function->getSubprogram(),
                                          DIFile::get(context, *file, directory), 0);
    place =
        DILocation::get(context, *record.getInteger("line"), *record.getInteger("column"), scope);
  }
  const std::string pass = record.getString("pass")->str();
  context.diagnose(DiagnosticInfoOptimizationFailure(pass.c_str(), "", place, &function->front())
                   << *record.getString("message"));
}

}  // namespace fatlink::plugin
