#include "inspect/tables.h"

#include <algorithm>

#include "inspect/terminal.h"
#include "inspect/wording.h"
#include "support/error.h"

namespace fatlink {
namespace {

class ArchTable {
 public:
  ArchTable(const ArchListing& listing, const TableStyle& style)
      : listing_(listing),
        style_(style),
        showsFunctions_(style.functions || (listing.allKernels == 0 && listing.allFunctions > 0)) {
    for (const Figure& figure : kFigures)
      if (figure.everyVendorHasIt || isUsed(figure)) columns_.push_back(&figure);
  }

  std::string render() const {
    std::string text = line(0, format("{}: {}", listing_.arch, summary()));
    if (showsFunctions_ && !listing_.functions.empty()) text += functionTable();
    if (!showsFunctions_ && !listing_.kernels.empty()) text += kernelTable() + legend();
    return text;
  }

 private:
  std::string line(size_t indent, const std::string& text) const {
    return wrap(text, indent, style_.width);
  }

  bool anyKernel(const auto& test) const { return std::ranges::any_of(listing_.kernels, test); }

  bool isUsed(const Figure& figure) const {
    if (!showsFunctions_)
      return anyKernel([&](auto row) { return row.item->usage.*figure.member > 0; });
    return std::ranges::any_of(listing_.functions,
                               [&](auto row) { return row.item->own.*figure.member > 0; });
  }

  std::string summary() const {
    uint64_t size = 0;
    for (const Image* image : listing_.images) size += image->size;
    const auto isIntermediate = [](auto* image) { return image->kind == ImageKind::Intermediate; };
    if (std::ranges::all_of(listing_.images, isIntermediate))
      return format("{} of intermediate code, which has no figures until it is compiled",
                    counted(size, "byte"));
    std::string text = counted(listing_.allKernels, "kernel");
    if (listing_.allFunctions > 0) text += ", " + counted(listing_.allFunctions, "device function");
    text += format(", {} in {}", counted(size, "byte"), counted(listing_.images.size(), "image"));
    const size_t shown = showsFunctions_ ? listing_.functions.size() : listing_.kernels.size();
    if (shown < (showsFunctions_ ? listing_.allFunctions : listing_.allKernels))
      text += format("; {} shown", shown);
    return text;
  }

  Strings headings() const {
    Strings cells;
    for (const Figure* figure : columns_) cells.emplace_back(figure->heading);
    return cells;
  }

  Strings cellsOf(const Usage& usage, bool unboundedStack) const {
    Strings cells;
    for (const Figure* figure : columns_)
      cells.push_back(format("{}{}", usage.*figure->member,
                             unboundedStack && figure->member == &Usage::stack ? "+" : ""));
    return cells;
  }

  std::string functionTable() const {
    Table table;
    table.add({"FUNCTION", headings()});
    for (const auto& [image, function] : listing_.functions)
      table.add({function->name, cellsOf(function->own, function->allocatesStack)});
    return table.render(style_.width);
  }

  std::string kernelTable() const {
    Table table;
    Strings cells = headings();
    cells.emplace_back("OCC");
    table.add({"KERNEL", cells, "LIMIT"});
    for (const auto& [image, kernel] : listing_.kernels) {
      cells = cellsOf(kernel->usage, kernel->unboundedStack);
      const std::optional<Occupancy>& occupancy = kernel->occupancy;
      cells.push_back(occupancy ? format("{}/{}", occupancy->waves, occupancy->maxWaves) : "?");
      table.add(
          {kernel->name, cells, occupancy ? limitOf(*occupancy) : "", details(*image, *kernel)});
    }
    return table.render(style_.width);
  }

  // The block size is a limit worth the room only where it is the only one.
  static std::string limitOf(Occupancy occupancy) {
    if (occupancy.limitedBy.size() > 1) std::erase(occupancy.limitedBy, "block_size");
    return describeLimits(occupancy);
  }

  std::string details(const Image& image, const Kernel& kernel) const {
    const Causes explanation = explain(image, kernel);
    std::string text = style_.why ? overview(image, kernel, explanation) : "";
    for (const Cause& cause : explanation.causes)
      if (style_.why || isNews(kernel, explanation, cause))
        text += line(4, format("{}: {}", cause.figure->label,
                               describeCause(image, kernel, explanation, cause)));
    return style_.why ? text + sharedMap(image, kernel, explanation) : text;
  }

  // What a callee is to blame for, of the figures that matter most.
  static bool isNews(const Kernel& kernel, const Causes& explanation, const Cause& cause) {
    const Cause* agprs = explanation.causeOf(&Usage::agprs);
    if (cause.figure->member == &Usage::registers && agprs && agprs->function != kernel.function)
      return true;
    return cause.function != kernel.function && cause.figure->everyVendorHasIt &&
           cause.figure->member != &Usage::codeSize;
  }

  std::string overview(const Image& image, const Kernel& kernel, const Causes& explanation) const {
    std::string text = line(4, format("symbol: {} in {}", kernel.symbol, image.origin));
    if (kernel.occupancy) text += line(4, "occupancy: " + describeOccupancy(*kernel.occupancy));
    if (!explanation.callees.empty())
      text += line(4, format("reaches: {}, for {} bytes of code in all",
                             counted(explanation.callees.size(), "function"),
                             explanation.reachableCodeSize));
    return text;
  }

  std::string mapLine(const std::string& address, const std::string& size,
                      const std::string& what) const {
    const std::string numbers = format("{:>13}{:>9}  ", address, size);
    return numbers + line(numbers.size(), what).substr(numbers.size());
  }

  std::string sharedMap(const Image& image, const Kernel& kernel, const Causes& explanation) const {
    if (explanation.sharedMap.empty()) return "";
    std::string text = line(4, "shared memory map:") + mapLine("ADDRESS", "SIZE", "VARIABLE");
    uint64_t end = 0;
    const auto skipTo = [&](uint64_t address) {
      if (address > end)
        text += mapLine(std::to_string(end), std::to_string(address - end),
                        "(reserved, padding or unnamed)");
      end = std::max(end, address);
    };
    for (const SharedUse& use : explanation.sharedMap) {
      const SharedVariable& variable = image.variables[use.variable];
      if (variable.address) skipTo(*variable.address);
      text += mapLine(variable.address ? std::to_string(*variable.address) : "?",
                      variable.dynamic ? "dynamic" : std::to_string(variable.size),
                      format("{}, through {}", variable.name, describeChain(image, use.chain)));
      if (variable.address) end = std::max(end, *variable.address + variable.size);
    }
    skipTo(kernel.usage.sharedMemory);
    return text;
  }

  std::string legend() const {
    const auto known = std::ranges::find_if(
        listing_.kernels, [](auto row) { return row.item->occupancy.has_value(); });
    std::string text = known == listing_.kernels.end()
                           ? "The limits of this processor are not known."
                           : format("OCC is {}.", known->item->occupancy->unit);
    if (anyKernel([](auto row) { return row.item->unboundedStack; }))
      text += " A stack with + has no known bound.";
    if (anyKernel([](auto row) { return row.image->kind == ImageKind::Object; }))
      text += " A kernel that is not linked yet leaves out what it calls in other files.";
    return line(0, text);
  }

  const ArchListing& listing_;
  const TableStyle& style_;
  bool showsFunctions_;
  std::vector<const Figure*> columns_;
};

}  // namespace

std::string formatTables(const std::vector<ArchListing>& listings, const TableStyle& style) {
  Strings tables;
  for (const ArchListing& listing : listings) tables.push_back(ArchTable(listing, style).render());
  return join(tables, "\n");
}

}  // namespace fatlink
