#include "amdgpu/metadata.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/BinaryFormat/MsgPackWriter.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/EndianStream.h>

#include <map>

#include "support/expected.h"

namespace fatlink::amdgpu {
namespace {

constexpr llvm::StringRef kNoteOwner("AMDGPU\0", 7);

llvm::json::Value unpackValue(llvm::msgpack::Reader& reader, const std::string& subject,
                              unsigned depthLeft) {
  using Type = llvm::msgpack::Type;
  llvm::msgpack::Object item;
  if (!unwrap(reader.read(item), subject) || depthLeft == 0) fail("{}: it is cut short", subject);
  if (item.Kind == Type::Int) return item.Int;
  if (item.Kind == Type::UInt) return item.UInt;
  if (item.Kind == Type::Boolean) return item.Bool;
  if (item.Kind == Type::String && llvm::json::isUTF8(item.Raw)) return item.Raw.str();
  if (item.Kind == Type::Array) {
    llvm::json::Array array;
    while (array.size() < item.Length) array.push_back(unpackValue(reader, subject, depthLeft - 1));
    return array;
  }
  if (item.Kind != Type::Map) fail("{}: a value is of an unknown kind", subject);
  llvm::json::Object map;
  for (size_t i = 0; i < item.Length; ++i) {
    const llvm::json::Value key = unpackValue(reader, subject, depthLeft - 1);
    if (!key.getAsString()) fail("{}: a key is not text", subject);
    map[key.getAsString()->str()] = unpackValue(reader, subject, depthLeft - 1);
  }
  return map;
}

void packValue(llvm::msgpack::Writer& writer, const llvm::json::Value& value) {
  if (const auto text = value.getAsString()) return writer.write(*text);
  if (const auto truth = value.getAsBoolean()) return writer.write(*truth);
  if (const auto number = value.getAsInteger()) return writer.write(*number);
  if (const auto number = value.getAsUINT64()) return writer.write(*number);
  if (const llvm::json::Array* array = value.getAsArray()) {
    writer.writeArraySize(array->size());
    for (const llvm::json::Value& item : *array) packValue(writer, item);
    return;
  }
  std::map<llvm::StringRef, const llvm::json::Value*> sorted;
  for (const auto& entry : *value.getAsObject()) sorted[entry.first] = &entry.second;
  writer.writeMapSize(sorted.size());
  for (const auto& [key, item] : sorted) {
    writer.write(key);
    packValue(writer, *item);
  }
}

std::vector<llvm::StringRef> metadataIn(llvm::StringRef notes, const std::string& subject) {
  llvm::DataExtractor data(notes, true, 8);
  llvm::DataExtractor::Cursor at(0);
  std::vector<llvm::StringRef> found;
  while (at && at.tell() < notes.size()) {
    const uint32_t ownerSize = data.getU32(at);
    const uint32_t size = data.getU32(at);
    const uint32_t type = data.getU32(at);
    const llvm::StringRef owner = data.getBytes(at, llvm::alignTo(ownerSize, 4));
    const llvm::StringRef contents = data.getBytes(at, llvm::alignTo(size, 4));
    if (type == llvm::ELF::NT_AMDGPU_METADATA && owner.starts_with(kNoteOwner))
      found.push_back(contents.take_front(size));
  }
  check(at.takeError(), subject);
  return found;
}

}  // namespace

std::vector<llvm::json::Object> readMetadataNotes(const Object& object) {
  constexpr unsigned kDeepest = 16;
  const std::string subject = object.name + ": damaged metadata";
  const Section* section = object.findSection(".note");
  if (section == nullptr) return {};
  std::vector<llvm::json::Object> notes;
  for (const llvm::StringRef packed : metadataIn(section->bytes, subject)) {
    llvm::msgpack::Reader reader(packed);
    llvm::json::Value metadata = unpackValue(reader, subject, kDeepest);
    if (metadata.getAsObject() == nullptr) fail("{}: it is not a map", subject);
    notes.push_back(std::move(*metadata.getAsObject()));
  }
  return notes;
}

llvm::json::Object readMetadata(const Object& object) {
  std::vector<llvm::json::Object> notes = readMetadataNotes(object);
  return notes.empty() ? llvm::json::Object() : std::move(notes.back());
}

std::string encodeMetadataNote(const llvm::json::Value& metadata) {
  std::string packed;
  llvm::raw_string_ostream packedStream(packed);
  llvm::msgpack::Writer writer(packedStream);
  packValue(writer, metadata);

  std::string note;
  llvm::raw_string_ostream out(note);
  for (const size_t word :
       {kNoteOwner.size(), packed.size(), size_t{llvm::ELF::NT_AMDGPU_METADATA}})
    llvm::support::endian::write<uint32_t>(out, word, llvm::endianness::little);
  for (const llvm::StringRef part : {kNoteOwner, llvm::StringRef(packed)})
    (out << part).write_zeros(llvm::alignTo(part.size(), 4) - part.size());
  return note;
}

}  // namespace fatlink::amdgpu
