// The digest covers the definitions of the PTX's functions, and of the device functions that those
// lead to by name. It follows a template only within its file, since a template names much that one
// source never instantiates.
#include "nvidia/compile/kernel_text.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

#include "compile/code/declarations.h"
#include "nvidia/ptx.h"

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

  // A mangled name holds each identifier after its length.
  Strings functionsIn(const PtxModule& ptx) const {
    std::set<std::string> names;
    const auto add = [&](llvm::StringRef name) {
      if (tokens_ && functions_.contains(tokens_->nameOf(name))) names.emplace(name);
    };
    for (const PtxFunction& function : ptx.functions) {
      add(function.symbol);
      llvm::StringRef rest = function.symbol;
      while (!(rest = rest.drop_until(llvm::isDigit)).empty()) {
        if (size_t length = 0; !llvm::StringRef(rest).consumeInteger(10, length))
          add(rest.drop_while(llvm::isDigit).take_front(length));
        rest = rest.drop_front();
      }
    }
    return {names.begin(), names.end()};
  }

  std::string digestOf(const Strings& names) const {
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
    for (const std::string& name : names) add(tokens_->nameOf(name), nullptr);
    std::string text;
    for (size_t done = 0; done < reached.size();) {
      const Declaration* own = reached[done++];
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
  const Strings names = code.functionsIn(readPtx(ptx));
  return Strings{code.digestOf(names)} + names;
}

bool hasKernelText(std::string_view preprocessed, const Strings& kernelText) {
  return DeviceCode(preprocessed).digestOf({kernelText.begin() + 1, kernelText.end()}) ==
         kernelText.front();
}

}  // namespace fatlink::nvidia
