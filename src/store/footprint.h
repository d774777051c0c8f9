// A compile's *footprint* is what it took from outside its command: the contents of each file that
// it read, and what lay at each path where its preprocessor looked. A later compile of the same
// command has the same result if the footprint still holds. It holds on any machine, and in any
// checkout unless the result has a path in it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/search_path.h"
#include "store/places.h"
#include "store/source_scan.h"

namespace fatlink {

// Things besides files on which a result may depend, by name, such as the working directory.
using Circumstances = std::map<std::string, std::string>;

// The circumstance of where a place is.
std::string circumstanceOfPlace(size_t place);

struct Reading {
  Strings files;
  SearchPath search;
  std::set<std::string> circumstances;  // Those on which the result is known to depend.
  bool holdsTimes = false;              // The result records when the files were last changed.
  std::string
      code;  // A digest of all that the result takes from the project's files, if one is known.
};

// Not for several threads at once. It looks at each file only once.
class Footprints {
 public:
  Footprints(const Places& places, Circumstances now) : places_(places), now_(std::move(now)) {}

  // For a compile that began at `startedAt`. Throws, with a reason that completes "since", if no
  // footprint could vouch for its result.
  std::string record(Reading reading, int64_t startedAt);

  // The text may come from anyone.
  bool holds(std::string_view footprint) { return compare(footprint, {}).has_value(); }

  static bool hasCode(std::string_view footprint) { return footprint.starts_with("code "); }

  struct Likeness {
    Reading reading;                // With only the directories of its search.
    std::set<std::string> changed;  // As the excused are spelled.
  };
  // Nothing unless it has this digest of code, and holds but for the contents of the `excused`.
  std::optional<Likeness> holdsForCode(std::string_view footprint, const std::string& code,
                                       const std::set<std::string>& excused);

 private:
  using FileId = std::pair<uint64_t, uint64_t>;

  struct Searches {
    Strings directories;
    Strings names;  // Each is looked for in every directory.
    Strings paths;
  };

  std::optional<Likeness> compare(std::string_view footprint, const std::set<std::string>& excused);
  static Searches searchesOf(const Reading& reading, const Lookups& lookups);
  const std::optional<FileId>& idOf(const std::string& path);
  const std::string& contentsOf(const std::string& path);
  bool mayHold(const std::string& directory, std::string_view name);
  std::string digestOfFindings(const Searches& searches, const Strings& files, Strings& found);

  const Places& places_;
  Circumstances now_;
  std::unordered_map<std::string, std::optional<FileId>> ids_;
  std::unordered_map<std::string, std::string> contents_;
  std::unordered_map<std::string, std::optional<std::unordered_set<std::string>>> listings_;
};

}  // namespace fatlink
