// A record is a run of ULEB128 numbers: its format version, then each field in the order of
// link_record.h. A string or a list starts with its length.
#include "link_record.h"

#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/LEB128.h>

#include <algorithm>

#include "support/expected.h"

namespace fatlink {
namespace {

constexpr uint64_t kLinkRecordFormat = 1;

template <class Codec, class Function>
  requires std::same_as<std::remove_const_t<Function>, RecordedFunction>
void codeFields(Codec& codec, Function& f) {
  codec.all(f.name, f.isKernel, f.growsStack, f.vectorRegisters, f.matrixRegisters,
            f.scalarRegisters, f.frameBytes, f.spillBytes, f.codeBytes, f.callees, f.variables);
}

template <class Codec, class Variable>
  requires std::same_as<std::remove_const_t<Variable>, RecordedVariable>
void codeFields(Codec& codec, Variable& v) {
  codec.all(v.name, v.address, v.size);
}

class RecordWriter {
 public:
  explicit RecordWriter(std::string& bytes) : out_(bytes) {}
  void all(const auto&... fields) { (one(fields), ...); }

 private:
  template <class T>
  void one(const T& value) {
    if constexpr (std::integral<T>) {
      llvm::encodeULEB128(value, out_);
    } else if constexpr (std::same_as<T, std::string>) {
      one(value.size());
      out_ << value;
    } else if constexpr (std::ranges::range<T>) {
      one(value.size());
      for (const auto& item : value) one(item);
    } else {
      codeFields(*this, value);
    }
  }

  llvm::raw_string_ostream out_;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : data_(llvm::StringRef(bytes), true, 8) {}
  void all(auto&... fields) { (one(fields), ...); }
  llvm::Error takeError() { return at_.takeError(); }

 private:
  template <class T>
  void one(T& value) {
    if constexpr (std::integral<T>) {
      value = static_cast<T>(data_.getULEB128(at_));
    } else if constexpr (std::same_as<T, std::string>) {
      value = data_.getBytes(at_, data_.getULEB128(at_)).str();
    } else if constexpr (std::ranges::range<T>) {
      for (uint64_t left = data_.getULEB128(at_); left > 0 && at_; --left)
        one(value.emplace_back());
    } else {
      codeFields(*this, value);
    }
  }

  llvm::DataExtractor data_;
  llvm::DataExtractor::Cursor at_{0};
};

bool allBelow(const std::vector<uint32_t>& indices, size_t count) {
  return std::ranges::all_of(indices, [&](uint32_t index) { return index < count; });
}

}  // namespace

std::string encodeLinkRecord(const LinkRecord& record) {
  std::string bytes;
  RecordWriter(bytes).all(kLinkRecordFormat, record.functions, record.variables);
  return bytes;
}

LinkRecord decodeLinkRecord(std::string_view bytes, const std::string& file) {
  LinkRecord record;
  RecordReader reader(bytes);
  uint64_t version = 0;
  reader.all(version);
  if (version <= kLinkRecordFormat) reader.all(record.functions, record.variables);
  check(reader.takeError(), file + ": damaged link record");
  if (version > kLinkRecordFormat)
    fail("{}: linked by a newer fatlink: its record has format {}, and this one reads {}", file,
         version, kLinkRecordFormat);
  for (const RecordedFunction& function : record.functions)
    if (!allBelow(function.callees, record.functions.size()) ||
        !allBelow(function.variables, record.variables.size()))
      fail("{}: damaged link record: an index is out of range", file);
  return record;
}

}  // namespace fatlink
