// Reads the summary that fatlink's plugin writes.
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/xxhash.h>

#include "amdgpu/object.h"
#include "amdgpu/target.h"
#include "support/files.h"
#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kBlankChecksum = plugin::kBlankChecksum;

// Where the checksum's digits are in the object, if it has any.
std::optional<size_t> checksumPlace(const Object& object) {
  constexpr std::string_view kKey = R"({"checksum":")";
  const Section* section = object.findSection(plugin::kSummarySection);
  if (section == nullptr || !section->bytes.starts_with(kKey) ||
      section->bytes.size() < kKey.size() + kBlankChecksum.size())
    return std::nullopt;
  return section->bytes.data() + kKey.size() - object.bytes.data();
}

// The checksum covers every byte of the object but its own digits.
std::string checksumOf(const Object& object, size_t place) {
  const llvm::StringRef bytes(object.bytes);
  return format("{:016x}", llvm::xxh3_64bits(bytes.take_front(place)) ^
                               llvm::xxh3_64bits(bytes.drop_front(place + kBlankChecksum.size())));
}

class SummaryReader {
 public:
  explicit SummaryReader(const Object& object) : object_(object) {
    for (uint32_t index = 0; index < object.symbols.size(); ++index)
      symbols_[object.symbols[index].name] = index;
  }

  Summary read(llvm::StringRef text) {
    for (bool first = true; first || !text.empty(); first = false) {
      llvm::StringRef line;
      std::tie(line, text) = text.split('\n');
      const llvm::json::Value value = parseJson(line, object_.name + ": damaged summary");
      record_ = value.getAsObject();
      if (record_ == nullptr) damaged("record");
      if (first)
        checkHeader();
      else
        readRecord();
    }
    return std::move(summary_);
  }

 private:
  [[noreturn]] void damaged(std::string_view what) const {
    fail("{}: damaged summary: no valid {}", object_.name, what);
  }

  template <class T>
  T field(const char* key) const {
    T result{};
    llvm::json::Path::Root root;
    const llvm::json::Value* value = record_->get(key);
    if (value == nullptr || !llvm::json::fromJSON(*value, result, root)) damaged(key);
    return result;
  }

  bool has(const char* key) const { return record_->get(key) != nullptr; }

  uint32_t number(const char* key) const {
    const auto value = field<uint64_t>(key);
    if (value > UINT32_MAX) damaged(key);
    return value;
  }

  // A symbol that optimised code no longer refers to is not in the table.
  std::optional<uint32_t> symbolNamed(const std::string& name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() ? std::nullopt : std::optional(found->second);
  }

  void checkHeader() const {
    if (number("format") > plugin::kSummaryFormat)
      fail("{}: made by a newer fatlink: its format is {}, and this one reads up to {}",
           object_.name, number("format"), plugin::kSummaryFormat);
    const std::optional<size_t> place = checksumPlace(object_);
    if (!place || field<std::string>("checksum") != checksumOf(object_, *place))
      fail("{}: damaged, or changed since it was compiled: its checksum is wrong", object_.name);
  }

  void readRecord() {
    if (has("function")) return readFunction();
    if (has("lds")) return readLds();
    if (const auto symbol = symbolNamed(field<std::string>("taken")))
      summary_.addressesTaken.push_back({*symbol, field<std::string>("signature")});
  }

  void readFunction() {
    const std::optional<uint32_t> symbol = symbolNamed(field<std::string>("function"));
    if (!symbol || object_.symbols[*symbol].place != Symbol::Place::Section) damaged("function");
    checkMachine();
    FunctionFacts facts{.symbol = *symbol,
                        .closed = field<bool>("closed"),
                        .allocatesStack = field<bool>("grows_stack"),
                        .minWaves = has("min_waves") ? number("min_waves") : 0,
                        .own = {.registers = number("vgprs"),
                                .agprs = number("agprs"),
                                .scalarRegisters = number("sgprs"),
                                .spills = number("spills") / kRegisterBytes,
                                .stack = number("frame")},
                        .constraints = {hiddenBytes(), number("max_threads"), modes()},
                        .signature = field<std::string>("signature"),
                        .indirectCalls = field<Strings>("indirect_calls")};
    for (const std::string& name : field<Strings>("calls"))
      if (const auto callee = symbolNamed(name)) facts.calls.push_back(*callee);
    summary_.functions.push_back(std::move(facts));
  }

  // Bitcode keeps the processor and wave size that it was made for, whatever the command says.
  void checkMachine() {
    const auto processor = field<std::string>("processor");
    if (const Target target = Target::ofElfFlags(object_.flags); processor != target.processor)
      fail("mixed architectures: {} has code for {}, not {}", object_.name, processor, target.id());
    if (summary_.waveSize != 0 && summary_.waveSize != number("wave"))
      fail("mixed wave sizes: {} has code for waves of both 32 and 64", object_.name);
    summary_.waveSize = number("wave");
  }

  Modes modes() const {
    const Strings names = has("modes") ? field<Strings>("modes") : Strings();
    Modes modes;
    for (size_t i = 0; i < modes.size(); ++i) modes[i] = contains(names, plugin::kModeNames[i]);
    return modes;
  }

  HiddenBytes hiddenBytes() const {
    HiddenBytes bytes;
    for (const auto& range : field<std::vector<std::vector<uint64_t>>>("hidden")) {
      if (range.size() != 2 || range[1] > bytes.size()) damaged("hidden");
      bytes |= ~(~HiddenBytes() << range[1]) << range[0];
    }
    return bytes;
  }

  void readLds() {
    if (!llvm::isPowerOf2_32(number("align"))) damaged("align");
    summary_.lds.push_back({symbolNamed(field<std::string>("lds")), field<std::string>("name"),
                            number("size"), number("align"),
                            llvm::StringSwitch<LdsLinkage>(field<std::string>("linkage"))
                                .Case("local", LdsLinkage::Local)
                                .Case("declared", LdsLinkage::Declared)
                                .Case("weak", LdsLinkage::Weak)
                                .Default(LdsLinkage::Strong),
                            field<bool>("laid_out")});
  }

  const Object& object_;
  llvm::StringMap<uint32_t> symbols_;
  const llvm::json::Object* record_ = nullptr;
  Summary summary_;
};

}  // namespace

std::optional<Summary> readPluginSummary(const Object& object) {
  const Section* section = object.findSection(plugin::kSummarySection);
  if (section == nullptr) return std::nullopt;
  return SummaryReader(object).read(section->bytes);
}

void sealBytes(std::string& bytes) {
  const Object object = readElfObject("what the compiler wrote", {bytes, nullptr});
  const std::optional<size_t> place = checksumPlace(object);
  if (!place)
    fail("the compiler did not run fatlink's plugin\n  a flag may have turned passes off");
  bytes.replace(*place, kBlankChecksum.size(), checksumOf(object, *place));
}

void sealObject(const std::string& path) {
  std::string bytes = readFile(path);
  sealBytes(bytes);
  writeFile(path, bytes);
}

}  // namespace fatlink::amdgpu
