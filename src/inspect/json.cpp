#include "inspect/json.h"

#include <llvm/Support/JSON.h>

#include "inspect/causes.h"

namespace fatlink {
namespace {

const char* nameOfKind(ImageKind kind) {
  if (kind == ImageKind::Linked) return "linked";
  return kind == ImageKind::Object ? "object" : "intermediate";
}

class ListingWriter {
 public:
  ListingWriter(llvm::json::OStream& out, const ArchListing& listing)
      : out_(out), listing_(listing) {}

  void write() {
    text("arch", listing_.arch);
    out_.attribute("vendor", llvm::StringRef(listing_.vendor));
    objects("images", listing_.images, [&](const Image* image) {
      text("file", image->origin);
      out_.attribute("kind", nameOfKind(image->kind));
      out_.attribute("size", image->size);
    });
    objects("kernels", listing_.kernels, [&](auto row) { kernel(*row.image, *row.item); });
    objects("functions", listing_.functions, [&](auto row) {
      identity(*row.image, *row.item);
      figures(row.item->own);
    });
  }

 private:
  // Paths and symbols are bytes, which JSON cannot always hold.
  void text(llvm::StringRef key, const std::string& value) {
    out_.attribute(key, llvm::json::fixUTF8(value));
  }

  void objects(llvm::StringRef key, const auto& items, const auto& writeOne) {
    out_.attributeArray(key, [&] {
      for (const auto& item : items) out_.object([&] { writeOne(item); });
    });
  }

  void identity(const Image& image, const auto& item) {
    text("name", item.name);
    text("symbol", item.symbol);
    out_.attribute("image", indexOf(image));
  }

  size_t indexOf(const Image& image) const {
    return std::ranges::lower_bound(listing_.images, &image) - listing_.images.begin();
  }

  void figures(const Usage& usage) {
    for (const Figure& figure : kFigures)
      if (listing_.has(figure)) out_.attribute(figure.key, usage.*figure.member);
  }

  void kernel(const Image& image, const Kernel& kernel) {
    identity(image, kernel);
    figures(kernel.usage);
    out_.attribute("unbounded_stack", kernel.unboundedStack);
    if (kernel.occupancy)
      out_.attributeObject("occupancy", [&] { occupancy(*kernel.occupancy); });
    else
      out_.attribute("occupancy", nullptr);
    if (kernel.function) explanation(image, explain(image, kernel));
  }

  void occupancy(const Occupancy& occupancy) {
    out_.attribute("percent", occupancy.percent());
    out_.attribute("waves", occupancy.waves);
    out_.attribute("max_waves", occupancy.maxWaves);
    out_.attribute("unit", llvm::StringRef(occupancy.unit));
    out_.attribute("block_size", occupancy.blockSize);
    out_.attribute("blocks", occupancy.blocks);
    out_.attribute("limited_by", llvm::json::Array(occupancy.limitedBy));
  }

  void explanation(const Image& image, const Causes& explanation) {
    out_.attribute("reachable_functions", explanation.callees.size());
    out_.attribute("reachable_code_size", explanation.reachableCodeSize);
    out_.attributeObject("causes", [&] {
      for (const Cause& cause : explanation.causes)
        out_.attributeObject(cause.figure->key, [&] {
          text("function", image.functions[cause.function].name);
          out_.attribute("value", cause.value);
          chain(image, cause.chain);
        });
    });
    objects("shared_memory_map", explanation.sharedMap, [&](auto& use) { variable(image, use); });
  }

  void variable(const Image& image, const SharedUse& use) {
    const SharedVariable& variable = image.variables[use.variable];
    text("name", variable.name);
    out_.attribute("address", variable.address);
    out_.attribute("size", variable.size);
    out_.attribute("dynamic", variable.dynamic);
    chain(image, use.chain);
  }

  void chain(const Image& image, const Chain& chain) {
    out_.attributeArray("chain", [&] {
      for (const uint32_t function : chain)
        out_.value(llvm::json::fixUTF8(image.functions[function].name));
    });
  }

  llvm::json::OStream& out_;
  const ArchListing& listing_;
};

}  // namespace

std::string formatJson(const std::vector<ArchListing>& listings, unsigned indent) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream out(stream, indent);
  out.object([&] {
    out.attribute("version", kInspectJsonVersion);
    out.attributeArray("architectures", [&] {
      for (const ArchListing& listing : listings)
        out.object([&] { ListingWriter(out, listing).write(); });
    });
  });
  return text + "\n";
}

}  // namespace fatlink
