// Each command is checked by a process of its own, in its own directory.
#include "verify/database.h"

#include <filesystem>
#include <map>
#include <mutex>

#include "admission/job_slots.h"
#include "inspect/terminal.h"
#include "launcher/invocation.h"
#include "store/store.h"
#include "support/argv.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/json.h"
#include "support/response_files.h"
#include "verify/command.h"

namespace fatlink {
namespace {

struct DatabaseEntry {
  std::string directory;
  std::string file;
  Strings argv;
};

// "JSON Compilation Database Format Specification" in clang's manual.
std::vector<DatabaseEntry> readDatabase(const std::string& path) {
  if (!isFile(path))
    fail("there is no {}\n  configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or build under bear",
         path);
  const llvm::json::Value parsed = parseJson(readFile(path), path);
  if (parsed.getAsArray() == nullptr) fail("{}: it is no list of commands", path);
  std::vector<DatabaseEntry> entries;
  for (const llvm::json::Value& item : *parsed.getAsArray()) {
    DatabaseEntry& entry = entries.emplace_back();
    std::string command;
    llvm::json::Path::Root root;
    llvm::json::ObjectMapper fields(item, root);
    const bool isRead =
        fields && fields.map("directory", entry.directory) && fields.map("file", entry.file) &&
        fields.mapOptional("arguments", entry.argv) && fields.mapOptional("command", command);
    if (entry.argv.empty()) entry.argv = splitArguments(command);
    if (!isRead || entry.argv.empty())
      fail("{}: entry {} lacks its directory, its file or its command", path, entries.size());
    entry.directory = std::filesystem::path(absolutePath(directoryOf(path))) / entry.directory;
    entry.argv = withoutLaunchers(entry.argv);
  }
  return entries;
}

// CMake's other steps in fatlink's language only record flags, or copy an object.
bool compilesSource(const Strings& argv) {
  const Strings steps = valuesAfter(expandResponseFiles(argv), "--step=");
  return steps.empty() || contains({"compile", "host", "object"}, steps.back());
}

// A command that cannot be read is kept, so that its check reports why.
bool isGpuCommand(const DatabaseEntry& entry) {
  std::error_code error;
  std::filesystem::current_path(entry.directory, error);
  try {
    if (isOwnCommand(entry.argv)) return compilesSource(entry.argv);
    return !parseInvocation(entry.argv).gpuSources.empty();
  } catch (const Error&) {
    return true;
  }
}

std::vector<DatabaseEntry> sampleOf(const std::vector<DatabaseEntry>& entries, size_t count) {
  std::vector<DatabaseEntry> sample;
  sample.reserve(count);
  for (size_t i = 0; i < count; ++i) sample.push_back(entries[i * entries.size() / count]);
  return sample;
}

}  // namespace

bool verifyDatabase(const std::string& directory, std::optional<unsigned> sample,
                    std::optional<unsigned> jobs) {
  const std::string path = isFile(directory) ? directory : directory + "/compile_commands.json";
  std::vector<DatabaseEntry> entries = readDatabase(path);
  const std::filesystem::path here = std::filesystem::current_path();
  std::erase_if(entries, [](const DatabaseEntry& entry) { return !isGpuCommand(entry); });
  std::filesystem::current_path(here);
  if (entries.empty()) fail("{} has no command that compiles GPU code", path);
  const size_t all = entries.size();
  if (sample && *sample < all) entries = sampleOf(entries, *sample);

  constexpr std::string_view kNotChecked = "not checked";
  std::map<std::string_view, size_t> counts;
  std::mutex mutex;
  size_t done = 0;
  const JobSlots slots(jobs);
  slots.take();  // This thread's own.
  runInParallel(entries.size(), [&](size_t i) {
    const DatabaseEntry& entry = entries[i];
    Outcome outcome{1, "its directory is missing\n"};
    if (std::filesystem::is_directory(entry.directory))
      outcome = execute({Strings{executablePath(), "verify"} + entry.argv,
                         {"PWD=" + entry.directory, "FATLINK_CACHE_DIR=" + storeDirectory()},
                         entry.directory},
                        Output::Capture);
    std::string_view heading = kNotChecked;
    for (const std::string_view each : Finding::kHeadings)
      if (("\n" + outcome.output).find(format("\n{}: ", each)) != std::string::npos) heading = each;
    const std::scoped_lock lock(mutex);
    ++counts[heading];
    printResult(format("[{}/{}] {}: {}", ++done, entries.size(), entry.file, outcome.output));
    std::fflush(stdout);
  });

  Strings parts;
  for (const std::string_view heading : Finding::kHeadings)
    if (counts[heading] != 0 || heading == Finding::kHeadings.front() ||
        heading == Finding::kHeadings.back())
      parts.push_back(format("{} {}", counts[heading], heading));
  if (counts[kNotChecked] != 0) parts.push_back(format("{} {}", counts[kNotChecked], kNotChecked));
  printResult(format("verified {} of {}: {}\n", entries.size(), counted(all, "GPU command"),
                     join(parts, ", ")));
  return counts[Finding::kHeadings[Finding::Different]] == 0 && counts[kNotChecked] == 0;
}

}  // namespace fatlink
