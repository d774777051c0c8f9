// A footprint has a line for each fact: its kind, a value and a subject.
//
//   same HASH NAME    a circumstance          directory - PATH   one that is searched
//   file HASH PATH    a file that was read    name - NAME        one that may be searched for
//   time TIME PATH    its last change         path - PATH        one that may be tried as it is
//   code HASH -       the code that it reaches
//   found HASH -      what all those searches find
//
// The last line does not repeat the preprocessor's order of search. It says of every path that any
// search could try whether a file is there, and which of the files that were read it is, if any. So
// it also covers #include_next, #pragma once, and a checkout whose links lead elsewhere.
#include "store/footprint.h"

#include <dirent.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/stat.h>

#include "store/inputs.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

void sortAndDropRepeats(Strings& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

void expectPredictable(const Reading& reading, const Lookups& lookups) {
  if (!reading.search.isKnown) fail("fatlink does not know all that its preprocessor does");
  if (lookups.readsClock) fail("it may read the date or the time");
  if (lookups.embeds) fail("it may use #embed");
  if (!lookups.askersOfAnyName.empty())
    fail("a file in {} makes the operand of __has_include with macros",
         lookups.askersOfAnyName.front());
}

}  // namespace

std::string circumstanceOfPlace(size_t place) { return format("place {}", place); }

const std::optional<Footprints::FileId>& Footprints::idOf(const std::string& path) {
  const auto [entry, isNew] = ids_.try_emplace(path);
  if (struct stat status{}; isNew && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
    entry->second = {status.st_dev, status.st_ino};
  return entry->second;
}

// A file that an editor cuts short while it is mapped would end this process.
const std::string& Footprints::contentsOf(const std::string& path) {
  const auto [entry, isNew] = contents_.try_emplace(path);
  if (isNew && idOf(path))
    if (const auto buffer = llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true))
      entry->second = hashOfBytes((*buffer)->getBuffer());
  return entry->second;
}

// Most searches fail, and one listing answers for them all. It is without case, as some disks are.
bool Footprints::mayHold(const std::string& directory, std::string_view name) {
  const auto [listing, isNew] = listings_.try_emplace(directory);
  if (isNew) {
    const std::unique_ptr<DIR, int (*)(DIR*)> entries{opendir(directory.c_str()), closedir};
    if (entries || errno == ENOENT) listing->second.emplace();
    while (const dirent* entry = entries ? readdir(entries.get()) : nullptr)
      listing->second->insert(llvm::StringRef(entry->d_name).lower());
  }
  return !listing->second ||
         listing->second->contains(llvm::StringRef(name).split('/').first.lower());
}

std::string Footprints::digestOfFindings(const Searches& searches, const Strings& files,
                                         Strings& found) {
  std::map<FileId, size_t> numbers;
  std::string findings;
  for (const std::string& file : files)
    findings +=
        std::to_string(numbers.try_emplace(*idOf(file), numbers.size()).first->second) + ",";
  size_t tried = 0;
  const auto look = [&](const std::string& path) {
    const std::optional<FileId>& id = idOf(path);
    if (!id) return;
    found.push_back(path);
    findings += format("{}={};", tried, numbers.contains(*id) ? numbers[*id] : SIZE_MAX);
  };
  for (const std::string& directory : searches.directories)
    for (const std::string& name : searches.names)
      if (++tried; mayHold(directory, name)) look(format("{}/{}", directory, name));
  for (const std::string& path : searches.paths) {
    ++tried;
    look(path);
  }
  return hashOfBytes(findings);
}

// Where a macro names a header, the name is some tail of a file that was read. Other files are
// reached from generated code, which is not scanned, so each counts under its names in the search.
Footprints::Searches Footprints::searchesOf(const Reading& reading, const Lookups& lookups) {
  Searches searches{reading.search.directories + lookups.askersOfMacroNames,
                    lookups.included + lookups.names, lookups.paths};
  for (const std::string& name : reading.search.forcedIncludes)
    for (const char* precompiled : {"", ".gch", ".pch"}) {
      searches.names.push_back(name + precompiled);
      searches.paths.push_back(name + precompiled);
    }
  for (const std::string& file : reading.files) {
    for (const llvm::StringRef directory : reading.search.directories)
      if (llvm::StringRef name = file;
          name.consume_front(directory.rtrim('/')) && name.consume_front("/"))
        searches.names.emplace_back(name);
    if (lookups.askersOfMacroNames.empty()) continue;
    for (llvm::StringRef tail = file; !tail.empty(); tail = tail.split('/').second)
      searches.names.emplace_back(tail);
  }
  std::erase_if(searches.names, [&](const std::string& name) {
    if (name.starts_with('/')) searches.paths.push_back(name);
    return name.starts_with('/');
  });
  for (Strings* list : {&searches.directories, &searches.names, &searches.paths})
    sortAndDropRepeats(*list);
  return searches;
}

std::string Footprints::record(Reading reading, int64_t startedAt) {
  ids_.clear();
  contents_.clear();
  listings_.clear();
  // The project's own files come first, since they are the likeliest to differ.
  Strings& files = reading.files;
  sortAndDropRepeats(files);
  std::ranges::stable_partition(
      files, [&](const auto& file) { return !file.starts_with('/') || places_.holderOf(file); });

  const Lookups lookups = lookupsOf(files, reading.search.macros);
  expectPredictable(reading, lookups);
  Strings movable = files;
  std::erase_if(movable, [&](const std::string& file) {
    const std::optional<size_t> place = places_.holderOf(file);
    return !place || !idOf(file) || reading.circumstances.contains(circumstanceOfPlace(*place));
  });
  for (const std::string& file : filesThatMayReadTheirPath(files, reading.search.macros, movable))
    reading.circumstances.insert(circumstanceOfPlace(*places_.holderOf(file)));

  std::string text;
  const auto add = [&](std::string_view kind, std::string_view value, const std::string& subject) {
    if (value.empty() || subject.find('\n') != std::string::npos)
      fail("it cannot read {}", subject);
    text += format("{} {} {}\n", kind, value, subject);
  };
  if (!reading.code.empty()) add("code", reading.code, "-");
  for (const std::string& name : reading.circumstances)
    add("same", hashOfBytes(now_.at(name)), name);
  for (const std::string& file : files) {
    add("file", contentsOf(file), places_.hide(file));
    if (reading.holdsTimes) add("time", modificationOf(file), places_.hide(file));
  }
  const Searches searches = searchesOf(reading, lookups);
  for (const std::string& path : searches.directories) add("directory", "-", places_.hide(path));
  for (const std::string& name : searches.names) add("name", "-", name);
  // An absolute name stays where it is, whatever lies around it.
  const Strings spelled = lookups.included + lookups.names + reading.search.forcedIncludes;
  for (const std::string& path : searches.paths)
    add("path", "-", contains(spelled, path) ? path : places_.hide(path));
  Strings found;
  add("found", digestOfFindings(searches, files, found), "-");

  // Last, so that all which was seen above is what the compiler saw.
  std::set<std::string> steady;
  for (const std::string& file : files + found)
    if (changedSince(file, startedAt, steady)) fail("{} changed during the compile", file);
  return text;
}

std::optional<Footprints::Likeness> Footprints::holdsForCode(std::string_view footprint,
                                                             const std::string& code,
                                                             const std::set<std::string>& excused) {
  if (!footprint.starts_with(format("code {} ", code))) return std::nullopt;
  return compare(footprint, excused);
}

std::optional<Footprints::Likeness> Footprints::compare(std::string_view footprint,
                                                        const std::set<std::string>& excused) {
  Likeness likeness;
  Reading& reading = likeness.reading;
  Searches searches;
  std::map<FileId, std::string> excusedIds;
  for (const std::string& file : excused)
    if (const std::optional<FileId>& id = idOf(file)) excusedIds.emplace(*id, file);
  for (const llvm::StringRef line : llvm::split(footprint, '\n')) {
    const auto [kind, rest] = line.split(' ');
    const llvm::StringRef value = rest.split(' ').first;
    std::string subject = places_.show(rest.split(' ').second.str());
    const bool hasChanged = kind == "file" && value != contentsOf(subject);
    if (value.empty() ||
        (kind == "same" && (!now_.contains(subject) || value != hashOfBytes(now_[subject]))) ||
        (hasChanged && (!idOf(subject) || !excusedIds.contains(*idOf(subject)))) ||
        (kind == "time" && value != modificationOf(subject)))
      return std::nullopt;
    if (hasChanged) likeness.changed.insert(excusedIds.at(*idOf(subject)));
    if (kind == "same") reading.circumstances.insert(subject);
    if (Strings found; kind == "found") {
      if (value != digestOfFindings(searches, reading.files, found)) return std::nullopt;
      reading.search.directories = std::move(searches.directories);
      return likeness;
    }
    if (Strings* list = kind == "file"        ? &reading.files
                        : kind == "directory" ? &searches.directories
                        : kind == "name"      ? &searches.names
                        : kind == "path"      ? &searches.paths
                                              : nullptr)
      list->push_back(std::move(subject));
  }
  return std::nullopt;
}

}  // namespace fatlink
