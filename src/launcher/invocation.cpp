#include "launcher/invocation.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

// A build system's probes expect to see the compiler itself, and gain nothing from a cache.
void refuseProbe(const Flags& flags) {
  const std::string directory = absolutePath(".");
  for (const char* part : {"/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp", "/CompilerId"})
    if (directory.find(part) != std::string::npos) fail("it is one of CMake's probes");
  for (const std::string& input : flags.values(Role::Input))
    if (fileName(input).starts_with("conftest.")) fail("it is one of Autoconf's probes");
}

const Vendor& vendorOfCompiler(const std::string& compiler) {
  const auto all = vendors();
  const auto named = std::ranges::find_if(
      all, [&](const Vendor* vendor) { return vendor->isOwnCompiler(fileName(compiler)); });
  return named == all.end() ? *all.front() : **named;
}

}  // namespace

Invocation parseInvocation(const Strings& argv) {
  Invocation call{argv.front(), &vendorOfCompiler(argv.front()), {argv.begin() + 1, argv.end()}};
  call.flags = call.vendor->flagTable().parseCommandLine(call.arguments);
  for (size_t i = 0; i < call.flags.size(); ++i)
    if (call.flags[i].role() == Role::Input &&
        call.vendor->isGpuSource(fileName(call.compiler), call.flags, i))
      call.gpuSources.push_back(i);
  return call;
}

Flags flagsToCompile(const Invocation& call, size_t source) {
  Flags flags;
  for (size_t i = 0; i < call.flags.size(); ++i) {
    const Role role = call.flags[i].role();
    if (i == source || (role != Role::Input &&
                        (role != Role::Language || i < source || call.gpuSources.size() == 1)))
      flags.push_back(call.flags[i]);
  }
  return !call.links() ? flags
                       : flags.without({Role::Output, Role::Library, Role::LibraryDirectory,
                                        Role::Linker, Role::LinkerList, Role::OffloadLink});
}

std::string objectOf(const Invocation& call, size_t source) {
  if (call.flags.has(Role::Output)) return call.flags.value(Role::Output);
  const std::string name = fileName(call.flags[source].value);
  return name.substr(0, name.size() - extensionOf(name).size()) + ".o";
}

Invocation readInvocation(const Strings& argv) {
  Invocation call = parseInvocation(argv);
  for (const Flag& flag : call.flags.only({Role::OtherAction, Role::Unsupported}))
    fail("{} is for the compiler alone", flag.argv.front());
  if (call.flags.has(Role::DeviceLink)) fail("the compiler's own device link cannot be improved");
  if (!call.links() && !call.flags.has(Role::Input)) fail("it names no source");
  refuseProbe(call.flags);
  for (const std::string& input : call.flags.values(Role::Input))
    if (!isFile(input)) fail("{} is no regular file", input);
  if (!call.links() && call.gpuSources.size() != call.flags.values(Role::Input).size())
    fail("it compiles a source that is not {}", call.vendor->language());
  // Only the compiler can say for sure what such a file means, so its name must reach the compiler.
  if (call.gpuSources.size() > (call.links() ? 0 : 1) && call.arguments != call.flags.argv())
    fail("it would have to be taken apart, and has a response file");
  return call;
}

Session launcherSession(const Vendor& vendor, const std::string& compiler, const Flags& flags) {
  Session session = sessionFor(vendor, compiler, flags);
  session.verbose = !environmentVariable("FATLINK_VERBOSE").empty();

  return session;
}

void logLaunch(const Strings& argv, const std::string& what) {
  const std::string log = environmentVariable("FATLINK_LOG");
  if (log.empty()) return;
  // One write for each line keeps parallel commands apart.
  const std::string line = format("fatlink: {}: {}\n", join(split(what, "\n"), ";"), spell({argv}));
  if (log == "1")
    std::fputs(line.c_str(), stderr);
  else
    std::ofstream(log, std::ios::app).write(line.data(), line.size());
}

}  // namespace fatlink
