#include "amdgpu/link/hidden_arguments.h"

#include <algorithm>
#include <array>

namespace fatlink::amdgpu {
namespace {

struct HiddenArgument {
  llvm::StringLiteral kind;
  unsigned offset;
  unsigned size;
  bool costly = false;

  bool isIn(const HiddenBytes& read) const {
    return (read >> offset << (read.size() - size)).any();
  }
};

// Their layout in code object versions 5 and 6, for generation 9 and later.
constexpr std::array<HiddenArgument, 21> kHiddenArguments{{
    {"hidden_block_count_x", 0, 4},
    {"hidden_block_count_y", 4, 4},
    {"hidden_block_count_z", 8, 4},
    {"hidden_group_size_x", 12, 2},
    {"hidden_group_size_y", 14, 2},
    {"hidden_group_size_z", 16, 2},
    {"hidden_remainder_x", 18, 2},
    {"hidden_remainder_y", 20, 2},
    {"hidden_remainder_z", 22, 2},
    {"hidden_global_offset_x", 40, 8},
    {"hidden_global_offset_y", 48, 8},
    {"hidden_global_offset_z", 56, 8},
    {"hidden_grid_dims", 64, 2},
    {"hidden_printf_buffer", 72, 8},
    {"hidden_hostcall_buffer", 80, 8, true},
    {"hidden_multigrid_sync_arg", 88, 8, true},
    {"hidden_heap_v1", 96, 8, true},
    {"hidden_default_queue", 104, 8, true},
    {"hidden_completion_action", 112, 8, true},
    {"hidden_dynamic_lds_size", 120, 4},
    {"hidden_queue_ptr", 200, 8},
}};

const HiddenArgument* hiddenArgumentOf(const llvm::json::Value& argument) {
  const llvm::json::Object* fields = argument.getAsObject();
  if (fields == nullptr) return nullptr;
  const auto* found = std::ranges::find(
      kHiddenArguments, fields->getString(".value_kind").value_or(""), &HiddenArgument::kind);
  return found == kHiddenArguments.end() ? nullptr : found;
}

template <class Predicate>
void dropHidden(llvm::json::Array& arguments, Predicate isUnwanted) {
  llvm::json::Array kept;
  for (llvm::json::Value& argument : arguments)
    if (const HiddenArgument* hidden = hiddenArgumentOf(argument); !hidden || !isUnwanted(*hidden))
      kept.push_back(std::move(argument));
  arguments = std::move(kept);
}

// The compiler leaves them out only if it has seen that nothing reads one.
std::optional<int64_t> startOfHidden(const llvm::json::Array& arguments) {
  for (const llvm::json::Value& argument : arguments)
    if (hiddenArgumentOf(argument) == kHiddenArguments.data())
      return argument.getAsObject()->getInteger(".offset");
  return std::nullopt;
}

}  // namespace

void declareHiddenArguments(llvm::json::Object& kernel, const HiddenBytes& read, bool hasPrintf) {
  llvm::json::Array* arguments = kernel.getArray(".args");
  const auto start = arguments == nullptr ? std::nullopt : startOfHidden(*arguments);
  if (!start) return;
  dropHidden(*arguments, [](const HiddenArgument&) { return true; });
  for (const HiddenArgument& hidden : kHiddenArguments)
    if (hidden.isIn(read) && (hasPrintf || hidden.kind != "hidden_printf_buffer"))
      arguments->push_back(
          llvm::json::Object{{".offset", static_cast<uint64_t>(*start) + hidden.offset},
                             {".size", hidden.size},
                             {".value_kind", hidden.kind}});
}

void dropCostlyHiddenArguments(llvm::json::Object& kernel, const HiddenBytes& read) {
  if (llvm::json::Array* arguments = kernel.getArray(".args"))
    dropHidden(*arguments, [&](const auto& hidden) { return hidden.costly && !hidden.isIn(read); });
}

}  // namespace fatlink::amdgpu
