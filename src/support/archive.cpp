#include "support/archive.h"

#include <llvm/Object/Archive.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/Path.h>

#include "support/expected.h"
#include "support/files.h"

namespace fatlink {

bool isArchive(std::string_view bytes) {
  return bytes.starts_with(llvm::object::ArchiveMagic) ||
         bytes.starts_with(llvm::object::ThinArchiveMagic);
}

std::vector<ArchiveMember> readArchive(const std::string& path, const Bytes& bytes) {
  // It owns the files of a thin archive's members.
  const std::shared_ptr archive = unwrap(llvm::object::Archive::create({bytes, path}), path);
  llvm::Error error = llvm::Error::success();
  std::vector<llvm::object::Archive::Child> children;
  for (const auto& child : archive->children(error)) children.push_back(child);
  check(std::move(error), path);

  std::vector<ArchiveMember> members;
  members.reserve(children.size());
  for (const auto& child : children) {
    const std::string_view contents = unwrap(child.getBuffer(), path);
    members.push_back({format("{}({})", path, unwrap(child.getName(), path).str()),
                       archive->isThin() ? Bytes(contents, archive) : bytes.slice(contents),
                       fileName(unwrap(child.getName(), path).str())});
  }
  return members;
}

std::vector<ArchiveMember> membersOrFile(const std::string& path, const Bytes& bytes) {
  return isArchive(bytes) ? readArchive(path, bytes) : std::vector<ArchiveMember>{{path, bytes}};
}

Strings filesOfThinArchive(const std::string& path) {
  const Bytes bytes = MappedFile(path).bytes();
  if (!bytes.starts_with(llvm::object::ThinArchiveMagic)) return {};
  const auto archive = unwrap(llvm::object::Archive::create({bytes, path}), path);
  llvm::Error error = llvm::Error::success();
  Strings files;
  for (const auto& child : archive->children(error))
    if (const auto name = llvm::expectedToOptional(child.getFullName())) files.push_back(*name);
  check(std::move(error), path);
  return files;
}

void writeArchive(const std::string& path, const Strings& files) {
  std::vector<llvm::NewArchiveMember> members;
  for (const std::string& file : files) {
    members.push_back(unwrap(llvm::NewArchiveMember::getFile(file, /*Deterministic=*/true), file));
    members.back().MemberName = llvm::sys::path::filename(file);
  }
  const auto archive =
      unwrap(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NoSymtab,
                                        llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                        /*Thin=*/false),
             path);
  writeFile(path, archive->getBuffer());
}

}  // namespace fatlink
