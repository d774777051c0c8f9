#include "inspect/listing.h"

#include <algorithm>
#include <limits>

#include "support/error.h"

namespace fatlink {
namespace {

// Rows come in order of rank, then of name.
class Ranking {
 public:
  explicit Ranking(const std::string& key)
      : figure_(findFigure(key)), occupancy_(key == "occupancy") {
    if (figure_ != nullptr || occupancy_ || key == "name") return;
    Strings keys{"name", "occupancy"};
    for (const Figure& figure : kFigures) keys.emplace_back(figure.key);
    fail("cannot sort by '{}'\n  the keys are {}", key, join(keys, ", "));
  }

  double operator()(const Function& function) const { return byFigure(function.own); }

  double operator()(const Kernel& kernel) const {
    constexpr double kFar = std::numeric_limits<double>::infinity();
    if (occupancy_) return kernel.occupancy ? kernel.occupancy->percent() : kFar;
    if (kernel.unboundedStack && figure_ != nullptr && figure_->member == &Usage::stack)
      return -kFar;
    return byFigure(kernel.usage);
  }

 private:
  double byFigure(const Usage& usage) const {
    return figure_ == nullptr ? 0 : -static_cast<double>(usage.*figure_->member);
  }

  const Figure* figure_;
  bool occupancy_;
};

template <class Item>
void select(std::vector<Row<Item>>& rows, const Selection& selection, const Ranking& rank) {
  std::erase_if(rows, [&](const Row<Item>& row) {
    return !selection.filter.matches(row.item->name, row.item->symbol);
  });
  std::ranges::stable_sort(rows, {}, [&](const Row<Item>& row) {
    return std::pair(rank(*row.item), std::string_view(row.item->name));
  });
  if (selection.top && *selection.top < rows.size()) rows.resize(*selection.top);
}

void addImage(ArchListing& listing, const Image& image) {
  listing.images.push_back(&image);
  for (const Kernel& kernel : image.kernels) listing.kernels.push_back({&image, &kernel});
  for (const Function& function : image.functions)
    if (!function.isKernel) listing.functions.push_back({&image, &function});
  listing.allKernels = listing.kernels.size();
  listing.allFunctions = listing.functions.size();
}

}  // namespace

bool ArchListing::has(const Figure& figure) const {
  return figure.everyVendorHasIt || images.front()->hasEveryFigure;
}

std::vector<ArchListing> listByArch(const std::vector<Image>& images, const Selection& selection) {
  const Ranking rank(selection.sortKey);
  std::vector<ArchListing> listings;
  for (const Image& image : images) {
    auto listing = std::ranges::find(listings, image.arch, &ArchListing::arch);
    if (listing == listings.end()) listing = listings.insert(listing, {image.vendor, image.arch});
    addImage(*listing, image);
  }
  for (ArchListing& listing : listings) {
    select(listing.kernels, selection, rank);
    select(listing.functions, selection, rank);
  }
  return listings;
}

}  // namespace fatlink
