#include "amdgpu/target.h"

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/text.h"

namespace fatlink::amdgpu {
namespace {

constexpr unsigned kMachMask = 0xff;
constexpr unsigned kXnackShift = 8;
constexpr unsigned kSrameccShift = 10;

constexpr Processor gcn(std::string_view name, unsigned mach, Agprs agprs = Agprs::None) {
  return {name, mach, 9, agprs, 256, 4, 10, 64 << 10};
}
constexpr Processor cdna(std::string_view name, unsigned mach, unsigned lds = 64 << 10) {
  return {name, mach, 9, Agprs::SharedFile, 512, 8, 8, lds};
}
constexpr Processor rdna1(std::string_view name, unsigned mach) {
  return {name, mach, 10, Agprs::None, 1024, 8, 20, 64 << 10};
}
constexpr Processor rdna(std::string_view name, unsigned mach, unsigned generation,
                         unsigned vgprs = 1024) {
  return {name, mach, generation, Agprs::None, vgprs, vgprs / 64, 16, 64 << 10};
}

constexpr std::array kProcessors{
    gcn("gfx900", 0x2c),
    gcn("gfx902", 0x2d),
    gcn("gfx904", 0x2e),
    gcn("gfx906", 0x2f),
    gcn("gfx908", 0x30, Agprs::OwnFile),
    gcn("gfx909", 0x31),
    gcn("gfx90c", 0x32),
    gcn("gfx9-generic", 0x51),
    cdna("gfx90a", 0x3f),
    cdna("gfx940", 0x40),
    cdna("gfx941", 0x4b),
    cdna("gfx942", 0x4c),
    cdna("gfx950", 0x4f, 160 << 10),
    cdna("gfx9-4-generic", 0x5f),
    rdna1("gfx1010", 0x33),
    rdna1("gfx1011", 0x34),
    rdna1("gfx1012", 0x35),
    rdna1("gfx1013", 0x42),
    rdna1("gfx10-1-generic", 0x52),
    rdna("gfx1030", 0x36, 10),
    rdna("gfx1031", 0x37, 10),
    rdna("gfx1032", 0x38, 10),
    rdna("gfx1033", 0x39, 10),
    rdna("gfx1034", 0x3e, 10),
    rdna("gfx1035", 0x3d, 10),
    rdna("gfx1036", 0x45, 10),
    rdna("gfx10-3-generic", 0x53, 10),
    rdna("gfx1100", 0x41, 11, 1536),
    rdna("gfx1101", 0x46, 11, 1536),
    rdna("gfx1102", 0x47, 11),
    rdna("gfx1103", 0x44, 11),
    rdna("gfx1150", 0x43, 11),
    rdna("gfx1151", 0x4a, 11, 1536),
    rdna("gfx1152", 0x55, 11),
    rdna("gfx1153", 0x58, 11),
    rdna("gfx11-generic", 0x54, 11),
    rdna("gfx1200", 0x48, 12, 1536),
    rdna("gfx1201", 0x4e, 12, 1536),
    rdna("gfx12-generic", 0x59, 12, 1536),
};

std::string featureSuffix(std::string_view name, Feature feature) {
  return feature == Feature::Any ? "" : format(":{}{}", name, feature == Feature::On ? '+' : '-');
}

Feature featureAt(uint32_t flags, unsigned shift) {
  return static_cast<Feature>(std::max(flags >> shift & 3U, 1U));
}

uint32_t withFeature(uint32_t flags, unsigned shift, Feature feature) {
  if (feature == Feature::Any) return flags;
  return (flags & ~(3U << shift)) | static_cast<uint32_t>(feature) << shift;
}

}  // namespace

const Processor* findProcessor(std::string_view name) {
  const auto* found = std::ranges::find(kProcessors, name, &Processor::name);
  return found == kProcessors.end() ? nullptr : found;
}

std::optional<Target> Target::parse(std::string_view id) {
  const Strings parts = split(id, ":");
  if (!id.starts_with("gfx") ||
      parts.front().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    return std::nullopt;
  Target target{parts.front()};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string name = parts[i].substr(0, parts[i].size() - 1);
    const char sign = parts[i].back();
    Feature& feature = name == "xnack" ? target.xnack : target.sramecc;
    if ((name != "xnack" && name != "sramecc") || (sign != '+' && sign != '-') ||
        feature != Feature::Any)
      return std::nullopt;
    feature = sign == '+' ? Feature::On : Feature::Off;
  }
  return target;
}

Target Target::ofElfFlags(uint32_t flags) {
  const auto* found = std::ranges::find(kProcessors, flags & kMachMask, &Processor::mach);
  return {found == kProcessors.end() ? format("AMD processor {:#x}", flags & kMachMask)
                                     : std::string(found->name),
          featureAt(flags, kSrameccShift), featureAt(flags, kXnackShift)};
}

std::string Target::id() const {
  return processor + featureSuffix("sramecc", sramecc) + featureSuffix("xnack", xnack);
}

const Processor& Target::rules() const {
  if (const Processor* found = findProcessor(processor)) return *found;
  fail(
      "this fatlink does not know the descriptor rules of {}\n"
      "  it links for gfx900 to gfx950, gfx1010 to gfx1201, and their generic targets",
      processor);
}

bool Target::runsOn(const Target& other) const {
  return processor == other.processor && (sramecc == Feature::Any || sramecc == other.sramecc) &&
         (xnack == Feature::Any || xnack == other.xnack);
}

bool Target::overlaps(const Target& other) const {
  return processor == other.processor &&
         ((sramecc == Feature::Any) != (other.sramecc == Feature::Any) ||
          (xnack == Feature::Any) != (other.xnack == Feature::Any));
}

uint32_t Target::elfFlags() const {
  constexpr uint32_t kFirstGenericVersion = 1 << 24;
  const Processor& own = rules();
  const bool hasSramecc = own.agprs != Agprs::None || processor == "gfx906";
  const bool hasXnack =
      own.generation == 9 || processor.starts_with("gfx101") || processor == "gfx10-1-generic";
  return narrowElfFlags(own.mach | (hasSramecc ? 1U << kSrameccShift : 0) |
                        (hasXnack ? 1U << kXnackShift : 0) |
                        (processor.ends_with("-generic") ? kFirstGenericVersion : 0));
}

uint32_t Target::narrowElfFlags(uint32_t flags) const {
  return withFeature(withFeature(flags, kSrameccShift, sramecc), kXnackShift, xnack);
}

}  // namespace fatlink::amdgpu
