#include "plan/linked_code.h"

#include <cstdio>

#include "core/driver_jobs.h"
#include "launcher/link_line.h"
#include "store/inputs.h"
#include "support/archive.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// The host link goes on without a file that cannot be read here, and reports what is then missing.
Strings filesWithCode(const std::vector<LinkedFile>& files, std::string_view language, bool quiet) {
  Strings paths;
  try {
    const DeviceInputs inputs = deviceInputsAmong(files);
    if (inputs.vendor == nullptr || inputs.vendor->language != language) return {};
    for (const LinkedFile& file : inputs.files) paths.push_back(absolutePath(file.path));
  } catch (const Error& error) {
    if (!quiet)
      warn("taking no device code from the linked libraries: {}\n  name them in DEVICE_LIBRARIES",
           error.what());
  }
  return paths;
}

std::string linkInputLines(const Strings& files, const std::string& objectArchive) {
  Strings archives;
  Strings objects;
  Strings statuses;
  for (const std::string& file : files) {
    (isArchive(MappedFile(file).bytes()) ? archives : objects).push_back(file);
    for (const std::string& part : Strings{file} + filesOfThinArchive(file))
      statuses.push_back(statusOf(part));
  }
  // CMake links these objects itself. In an archive, embed does not join them into its output too.
  if (!objects.empty()) {
    archives.insert(archives.begin(), objectArchive);
    writeArchive(objectArchive, objects);
  }
  std::string text = format("--status={}\n", hashOf(statuses));
  for (const std::string& archive : archives) text += format("--link-input={}\n", archive);
  return text;
}

// The driver is asked with only the flags that choose the files. The rest may be meant for the link
// of another compiler, and a library that is in a cycle with this one may not exist yet.
Strings linkerJobOf(const std::string& compiler, const Flags& line) {
  Flags flags = line.only({Role::Input, Role::Library, Role::LibraryDirectory, Role::Linker,
                           Role::LinkerList, Role::StaticLink, Role::Toolchain});
  std::erase_if(flags, [](const Flag& flag) {
    return (flag.role() == Role::Input && !isFile(flag.value)) ||
           startsWithAny(flag.argv.front(), {"--rocm-", "--hip-", "-nogpu"});
  });
  const Answer answer = askForJobs({Strings{compiler} + flags.argv()});
  const std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || jobs.empty())
    fail("{} does not say how it would link\n  {}", compiler,
         join(split(answer.output, "\n"), "\n  "));
  return jobs.back();
}

// From version 3.27 on, CMake asks the linker which files it has read.
void writeLinkerDepfile(const Flags& line, const std::vector<LinkedFile>& files) {
  Strings paths;
  for (const LinkedFile& file : files)
    for (const std::string& part : Strings{file.path} + filesOfThinArchive(file.path))
      paths.push_back(absolutePath(part));
  const Strings options = line.values(Role::Linker) + line.values(Role::LinkerList);
  for (const std::string& depfile : valuesAfter(options, "--dependency-file="))
    writeFile(depfile, formatDepfile(escapeForMake(line.value(Role::Output)), paths, false));
}

}  // namespace

void scanLinkLine(std::string_view language, std::string_view type, const Strings& command) {
  const Flags line = clangFlagTable().parse({command.begin() + 1, command.end()});
  const std::vector<LinkedFile> files = filesOnLinkLine(linkerJobOf(command.front(), line));
  writeLinkerDepfile(line, files);
  const bool isLinked = type != "STATIC_LIBRARY" && type != "OBJECT_LIBRARY";
  // The compiler may do a device link of its own. The package keeps it from that only in a program.
  const bool compilerLinksIt = type != "EXECUTABLE" && line.has(Role::Relocatable);
  const Strings found = compilerLinksIt ? Strings() : filesWithCode(files, language, !isLinked);
  if (!isLinked && !found.empty())
    std::fputs(format("fatlink: note: the relocatable device code of {} is left to the program\n"
                      "  make that with fatlink_add_executable, or name the code in this library's "
                      "DEVICE_LIBRARIES\n",
                      join(found, ", "))
                   .c_str(),
               stderr);
  const std::string output = absolutePath(line.value(Role::Output));
  writeFile(output, linkInputLines(isLinked ? found : Strings(), output + ".objects.a"));
}

}  // namespace fatlink
