// Private copies of functions and constants. The optimiser treats one as a build without -fgpu-rdc
// treats everything: it inlines a function that is called once whatever its size, and rewrites the
// arguments of the others. Afterwards, a copy whose address is still in use yields to the original.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>

#include "isolation.h"
#include "references.h"

namespace fatlink::plugin {

// Marks a copy, which has its original's name. The value is the original's visibility.
constexpr StringRef kCopyAttribute = "fatlink-copy";
// The original has callers that this module lacks.
constexpr StringRef kOtherCallersAttribute = "fatlink-other-callers";
constexpr StringRef kOtherCallersStub = "fatlink.other.callers";

// A local symbol is hidden for as long as other pieces must see it.
inline GlobalValue::VisibilityTypes sharedVisibilityOf(const GlobalValue& symbol) {
  if (!symbol.hasLocalLinkage()) return symbol.getVisibility();
  const auto* function = dyn_cast<Function>(&symbol);
  return function == nullptr ? GlobalValue::HiddenVisibility
                             : GlobalValue::VisibilityTypes(function->getFnAttributeAsParsedInteger(
                                   kCopyAttribute, GlobalValue::HiddenVisibility));
}

inline void shareAs(GlobalValue& symbol, GlobalValue::LinkageTypes linkage,
                    GlobalValue::VisibilityTypes visibility) {
  symbol.setLinkage(linkage);
  symbol.setVisibility(visibility);
  symbol.setDSOLocal(visibility != GlobalValue::DefaultVisibility);
}

inline void makePrivateCopy(Function& function) {
  function.addFnAttr(kCopyAttribute, std::to_string(sharedVisibilityOf(function)));
  makePrivate(function);
}

// Every file that needs a template or an inline function defines it, so no other file calls this
// one's. An alias or the attribute `used` names the symbol, which must then stay. A function that
// is always inlined gains nothing by being private, and the passes before the inliner would then
// leave its callers with more instructions and registers.
inline void privatiseInlineFunctions(Module& module) {
  const auto namesSymbol = [](const User* user) {
    return isa<Constant>(user) && (isa<GlobalAlias>(user) || !user->use_empty()) &&
           !reachesProgram(*cast<Constant>(user));
  };
  for (Function& function : module)
    if (function.hasLinkOnceODRLinkage() && !isKernel(function) && !function.hasOptNone() &&
        !function.hasFnAttribute(Attribute::AlwaysInline) && none_of(function.users(), namesSymbol))
      makePrivateCopy(function);
}

inline Value* unknownValue(IRBuilder<>& builder, Type* type) {
  return builder.CreateLoad(type, ConstantPointerNull::get(builder.getPtrTy()),
                            /*isVolatile=*/true);
}

// A stub stands for the callers that were cut away, so that the inliner does not take a function's
// one remaining call for its last. Poison arguments agree with any that the real calls pass. LLVM
// promotes a pointer argument to a value only if every caller has the callee's processor and
// features (TargetTransformInfo::areTypesABICompatible).
//
// In a self-contained module the real calls' constants have been propagated before the cut, and the
// stub's arguments are unknown values instead. Its mark stays on a function for a later round.
inline void addOtherCallers(Module& module, bool withUnknownArguments) {
  std::map<StringRef, Function*> stubs;
  for (Function& function : module) {
    if (!function.hasFnAttribute(kOtherCallersAttribute)) continue;
    if (!withUnknownArguments) function.removeFnAttr(kOtherCallersAttribute);
    if (function.hasFnAttribute(Attribute::AlwaysInline)) continue;
    IRBuilder<> builder(module.getContext());
    Function*& stub = stubs[function.getFnAttribute("target-features").getValueAsString()];
    if (stub == nullptr) {
      stub = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                              Function::ExternalLinkage, kOtherCallersStub, module);
      for (const auto kind : {Attribute::NoInline, Attribute::OptimizeNone, Attribute::NoRecurse})
        stub->addFnAttr(kind);
      for (const StringRef kind : {"target-cpu", "target-features"})
        if (function.hasFnAttribute(kind)) stub->addFnAttr(function.getFnAttribute(kind));
      ReturnInst::Create(module.getContext(), BasicBlock::Create(module.getContext(), "", stub));
    }
    builder.SetInsertPoint(&stub->back().back());
    SmallVector<Value*> arguments;
    for (const Argument& parameter : function.args()) {
      Type* type = parameter.getType();
      arguments.push_back(withUnknownArguments ? unknownValue(builder, type)
                                               : PoisonValue::get(type));
    }
    builder.CreateCall(&function, arguments)->setCallingConv(function.getCallingConv());
  }
}

inline void removeOtherCallers(Module& module) {
  for (Function& function : make_early_inc_range(module))
    if (function.getName().starts_with(kOtherCallersStub)) function.eraseFromParent();
}

// The original is defined here as well, or only declared. Calls keep the copy, because the compiler
// relies on what it has learnt of that.
inline void yieldAddress(Function& copy, bool define) {
  Module& module = *copy.getParent();
  ValueToValueMapTy unchanged;
  Function* original = define ? CloneFunction(&copy, unchanged)
                              : Function::Create(copy.getFunctionType(), Function::ExternalLinkage,
                                                 copy.getAddressSpace(), "", &module);
  original->takeName(&copy);
  original->removeFnAttr(kCopyAttribute);
  copy.setName(original->getName() + ".private");
  shareAs(*original, define ? GlobalValue::LinkOnceODRLinkage : GlobalValue::ExternalLinkage,
          sharedVisibilityOf(copy));
  if (define) original->setComdat(module.getOrInsertComdat(original->getName()));
  copy.replaceUsesWithIf(original, [](Use& use) {
    const auto* call = dyn_cast<CallBase>(use.getUser());
    return call == nullptr || !call->isCallee(&use);
  });
}

// Of the constants that become weak here, the driver keeps one.
inline void yieldAddresses(Module& module, bool define) {
  for (Function* function : to_vector(make_pointer_range(module))) {
    function->removeDeadConstantUsers();
    if (function->hasFnAttribute(kCopyAttribute) && isAddressTaken(*function))
      yieldAddress(*function, define);
  }
  for (GlobalVariable& variable : module.globals())
    if (variable.hasAttribute(kCopyAttribute) &&
        (!variable.hasGlobalUnnamedAddr() || showsAddress(variable)))
      shareAs(variable, GlobalValue::LinkOnceODRLinkage, GlobalValue::HiddenVisibility);
}

}  // namespace fatlink::plugin
