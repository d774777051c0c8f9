// The digest covers the kernels' definitions, and those of the device functions that they lead to
// by name. It follows a template only within its file, since a template names much that one source
// never instantiates.
#include "nvidia/compile/kernel_text.h"

#include <llvm/ADT/SetVector.h>

#include <set>

#include "compile/code/declarations.h"
#include "nvidia/ptx.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

class DeviceCode {
 public:
  explicit DeviceCode(std::string_view preprocessed) : tokens_(Tokens::of(preprocessed, {})) {
    if (!tokens_) return;
    for (const Declaration& own : declarationsOf(*tokens_))
      if (own.name != 0 && tokens_->holds(own.head, own.name, {"global", "device"}))
        functions_[(*tokens_)[own.name].link].push_back(own);
  }

  // A mangled name holds the identifier after its length.
  Strings kernelsIn(const PtxModule& ptx) const {
    std::set<std::string> names;
    for (const auto& [name, declarations] : functions_) {
      const Declaration& own = declarations.front();
      if (!tokens_->holds(own.head, own.name, {"global"})) continue;
      const std::string text = (*tokens_)[own.name].text.str();
      const std::string mangled = format("{}{}", text.size(), text);
      if (std::ranges::any_of(ptx.functions, [&](const PtxFunction& function) {
            return function.symbol == text || llvm::StringRef(function.symbol).contains(mangled);
          }))
        names.insert(text);
    }
    return {names.begin(), names.end()};
  }

  std::string digestOf(const Strings& kernels) const {
    if (!tokens_) return "";
    llvm::SetVector<const Declaration*> reached;
    const auto add = [&](Name name, const Declaration* user) {
      const auto found = functions_.find(name);
      if (found == functions_.end()) return;
      for (const Declaration& own : found->second)
        if (user == nullptr || &tokens_->fileOf(own.name) == &tokens_->fileOf(user->name) ||
            (!own.isTemplate() && !user->isTemplate()))
          reached.insert(&own);
    };
    for (const std::string& kernel : kernels) add(tokens_->nameOf(kernel), nullptr);
    std::string text;
    for (size_t i = 0; i < reached.size(); ++i) {
      const Declaration* own = reached[i];
      forEachMention(*tokens_, *own, [&](Name name) { add(name, own); });
      for (size_t at = own->begin; at < own->end; ++at)
        if (!followsFileName(at)) text.append((*tokens_)[at].text) += ' ';
    }
    return hashOfBytes(text);
  }

 private:
  // As an assertion's line does. Most assertions lie in branches that are discarded.
  bool followsFileName(size_t at) const {
    return (*tokens_)[at - 1].text == "," && (*tokens_)[at - 2].text.starts_with("\"");
  }

  std::optional<Tokens> tokens_;
  llvm::DenseMap<Name, std::vector<Declaration>> functions_;
};

}  // namespace

Strings kernelTextOf(std::string_view preprocessed, std::string_view ptx) {
  const DeviceCode code(preprocessed);
  const Strings kernels = code.kernelsIn(readPtx(ptx));
  return Strings{code.digestOf(kernels)} + kernels;
}

bool hasKernelText(std::string_view preprocessed, const Strings& kernelText) {
  return DeviceCode(preprocessed).digestOf({kernelText.begin() + 1, kernelText.end()}) ==
         kernelText.front();
}

}  // namespace fatlink::nvidia
