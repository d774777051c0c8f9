// The targets device_ir and device_asm: one listing for each source and architecture.
//
// They are no part of the build graph, which they would make three times as large. So this command
// runs the compiles, and skips those that are up to date, by itself.
#include <fnmatch.h>

#include <cstdio>
#include <filesystem>
#include <set>

#include "build/batches.h"
#include "build/scheduler.h"
#include "cmake_commands.h"
#include "guards.h"
#include "manifest.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

struct Listing {
  Strings words;  // Of `fatlink cmake-step`, without the output.
  std::string output;
};

std::string stemOf(const std::string& path) { return std::filesystem::path(path).stem(); }

// Each source, and the name of its listings.
std::map<std::string, CompileUnit> namedUnits(KeyedLines& request) {
  std::vector<CompileUnit> units;
  for (const std::string& manifest : request["manifest"])
    units = unitsOfManifest({manifest, join(request["source-dir"], ""), manifest + ".none", 1, 1});
  for (const std::string& source : request["source"]) units.push_back({source});

  std::map<std::string, CompileUnit> named;
  for (const CompileUnit& unit : units) {
    std::string name = stemOf(unit.source);
    for (int copy = 2; named.contains(name); ++copy)
      name = format("{}.{}", stemOf(unit.source), copy);
    named[name] = unit;
  }
  return named;
}

void keepMatching(std::map<std::string, CompileUnit>& units, const std::string& pattern,
                  const Strings& manifests) {
  const auto matches = [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  std::set<std::string> byFunction;
  for (const std::string& manifest : manifests)
    for (const ManifestEntry& entry : parseManifest(readFile(manifest), manifest))
      if (matches(entry.function)) byFunction.insert(fileName(entry.file));
  std::erase_if(units, [&](const auto& unit) {
    const std::string file = fileName(unit.second.source);
    return !matches(unit.first) && !matches(file) && !byFunction.contains(file);
  });
}

std::vector<Listing> listingsOf(const std::map<std::string, CompileUnit>& units,
                                KeyedLines& request, const Arguments& arguments) {
  std::map<std::string, Strings> flags = readRecordedFlags(request["flags"]);
  std::vector<Listing> listings;
  for (const auto& [name, unit] : units) {
    for (size_t i = 0; i < request["arch"].size(); ++i) {
      Strings words{request["options"].at(i), "--emit=" + arguments.required("--emit")};
      append(words, flags[flags.contains(unit.source) ? unit.source : ""]);
      append(words, {"--guard=" + unit.guard, unit.source});
      listings.push_back({words, format("{}/{}/{}{}", arguments.required("-o"), request["arch"][i],
                                        name, arguments.required("--extension"))});
    }
  }
  return listings;
}

// It writes into the work folder, where stand-ins and records may lie too.
Task taskOf(const Listing& listing, const std::string& workDir) {
  Task task{.title = "write " + listing.output,
            .arguments = {"cmake-step"},
            .output = format("{}/{}", workDir, hashOf({listing.output})),
            .hasDepfile = true};
  append(task.arguments, listing.words);
  append(task.arguments,
         {"--work-dir=" + workDir, "-o", task.output, "-MF", depfileOf(task), "-MT", "listing"});
  return task;
}

void deliverListing(const std::string& from, const std::string& to) {
  const MappedFile text(from);
  makeDirectories(directoryOf(to));
  if (text.bytes() == kExcludedObject)
    std::filesystem::remove(to);
  else
    updateFile(to, text.bytes());
}

void writeListings(const std::vector<Listing>& listings, const Arguments& arguments) {
  std::vector<Task> tasks;
  tasks.reserve(listings.size());
  for (const Listing& listing : listings)
    tasks.push_back(taskOf(listing, arguments.required("--work-dir") + "/listings"));
  if (const Strings failed = runTasks(tasks, arguments.number("-j", 1, 1024), {}); !failed.empty())
    fail("cannot {}", failed.front());
  for (size_t i = 0; i < tasks.size(); ++i) deliverListing(tasks[i].output, listings[i].output);
}

void removeOtherListings(const std::string& folder, const std::vector<Listing>& listings) {
  std::set<std::string> current;
  for (const Listing& listing : listings) current.insert(listing.output);
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder))
    if (file.is_regular_file() && !current.contains(file.path())) std::filesystem::remove(file);
}

}  // namespace

int runCMakeListings(const Strings& words) {
  const Options options{{"--emit", "KIND"},    {"--extension", "TEXT"}, {"--inputs", "FILE"},
                        {"--work-dir", "DIR"}, {"-o", "DIR"},           {"-j", "N"}};
  const Arguments arguments(words, options, OtherFlags::AreErrors);
  KeyedLines request = readKeyedLines(arguments.required("--inputs"));
  std::map<std::string, CompileUnit> units = namedUnits(request);
  const std::string pattern = environmentVariable("FATLINK_KERNEL");
  if (!pattern.empty()) keepMatching(units, pattern, request["manifest"]);
  if (units.empty()) {
    warn("FATLINK_KERNEL={} matches no source or function of {}", pattern, request["name"].at(0));
    return 0;
  }
  const std::vector<Listing> listings = listingsOf(units, request, arguments);
  writeListings(listings, arguments);
  if (pattern.empty()) removeOtherListings(arguments.value("-o"), listings);
  std::puts(format("fatlink: the listings are in {}", arguments.value("-o")).c_str());
  return 0;
}

}  // namespace fatlink
