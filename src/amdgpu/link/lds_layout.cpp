// Variables that many kernels reach go first, so that they sit at the bottom of all those kernels,
// with each kernel's own variables packed above and overlapping the other kernels'. Each variable
// takes the lowest gap that is free in every kernel that reaches it.
//
// Dynamic LDS starts where a kernel's fixed size ends. A function has one address for it, so
// kernels that share such a function are padded to one size.
#include "amdgpu/link/lds_layout.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

namespace fatlink::amdgpu {
namespace {

struct Span {
  uint64_t begin;
  uint64_t end;
};

// By variable, the kernels that reach it.
using Users = std::vector<std::vector<uint32_t>>;

Users usersOf(size_t variableCount, const std::vector<Needs>& kernels) {
  Users users(variableCount);
  for (uint32_t kernel = 0; kernel < kernels.size(); ++kernel)
    for (const unsigned variable : kernels[kernel].variables) users[variable].push_back(kernel);
  return users;
}

std::vector<uint32_t> placingOrder(const std::vector<Variable>& variables, const Users& users) {
  std::vector<uint32_t> order(variables.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](uint32_t index) { return variables[index].size == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t index) {
    const Variable& variable = variables[index];
    return std::tuple(variable.atZero, users[index].size(), variable.alignment, variable.size);
  });
  return order;
}

uint64_t lowestGap(std::vector<Span> taken, const Variable& variable) {
  std::ranges::sort(taken, {}, &Span::begin);
  uint64_t address = 0;
  for (const Span& span : taken) {
    if (address + variable.size <= span.begin) break;
    address = std::max(address, llvm::alignTo(span.end, variable.alignment));
  }
  return address;
}

void placeFixed(const std::vector<Variable>& variables, const Users& users, LdsLayout& layout) {
  std::vector<std::vector<Span>> spans(layout.sizes.size());
  for (const uint32_t index : placingOrder(variables, users)) {
    std::vector<Span> taken;
    for (const uint32_t kernel : users[index])
      taken.insert(taken.end(), spans[kernel].begin(), spans[kernel].end());
    const uint64_t address = layout.addresses[index] = lowestGap(taken, variables[index]);
    const uint64_t end = address + variables[index].size;
    for (const uint32_t kernel : users[index]) {
      if (!spans[kernel].empty() && spans[kernel].back().end == address)
        spans[kernel].back().end = end;
      else
        spans[kernel].push_back({address, end});
      layout.sizes[kernel] = std::max(layout.sizes[kernel], end);
    }
  }
}

void placeDynamic(const std::vector<Variable>& variables, const Users& users, LdsLayout& layout) {
  llvm::IntEqClasses sharing(layout.sizes.size());
  std::vector<uint32_t> dynamic;
  for (uint32_t index = 0; index < variables.size(); ++index) {
    if (variables[index].size != 0 || users[index].empty()) continue;
    dynamic.push_back(index);
    for (const uint32_t kernel : users[index]) sharing.join(users[index].front(), kernel);
  }
  sharing.compress();

  std::vector<uint64_t> base(sharing.getNumClasses());
  for (uint32_t kernel = 0; kernel < layout.sizes.size(); ++kernel)
    base[sharing[kernel]] = std::max(base[sharing[kernel]], layout.sizes[kernel]);
  for (const uint32_t index : dynamic) {
    uint64_t& shared = base[sharing[users[index].front()]];
    shared = llvm::alignTo(shared, variables[index].alignment);
  }
  for (const uint32_t index : dynamic)
    layout.addresses[index] = base[sharing[users[index].front()]];
  for (uint32_t kernel = 0; kernel < layout.sizes.size(); ++kernel)
    layout.sizes[kernel] = base[sharing[kernel]];
}

}  // namespace

LdsLayout layOutLds(const std::vector<Variable>& variables, const std::vector<Needs>& kernels) {
  LdsLayout layout{std::vector<uint64_t>(variables.size()), std::vector<uint64_t>(kernels.size())};
  const Users users = usersOf(variables.size(), kernels);
  placeFixed(variables, users, layout);
  placeDynamic(variables, users, layout);
  return layout;
}

}  // namespace fatlink::amdgpu
