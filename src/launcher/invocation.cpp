#include "launcher/invocation.h"

#include <algorithm>

#include "support/files.h"

namespace fatlink {
namespace {

// A build system's probes expect to see the compiler itself, and gain nothing from a cache.
void refuseProbe(const Flags& flags) {
  const std::string directory = absolutePath(".");
  for (const char* part : {"/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp", "/CompilerId"})
    if (directory.find(part) != std::string::npos)
      throw Refusal(Reason::BuildProbe, "it is one of CMake's probes");
  for (const std::string& input : flags.values(Role::Input))
    if (fileName(input).starts_with("conftest."))
      throw Refusal(Reason::BuildProbe, "it is one of Autoconf's probes");
}

const Vendor& vendorOfCompiler(const std::string& compiler) {
  const auto all = vendors();
  const auto named = std::ranges::find_if(
      all, [&](const Vendor* vendor) { return vendor->compiler.isOwn(fileName(compiler)); });
  return named == all.end() ? *all.front() : **named;
}

}  // namespace

Invocation parseInvocation(const Strings& argv) {
  Invocation call{argv.front(), &vendorOfCompiler(argv.front()), {argv.begin() + 1, argv.end()}};
  call.flags = call.vendor->compiler.flagTable().parseCommandLine(call.arguments);
  for (size_t i = 0; i < call.flags.size(); ++i)
    if (call.flags[i].role() == Role::Input &&
        call.vendor->compiler.isGpuSource(fileName(call.compiler), call.flags, i))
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
  const Flags stops = call.flags.only({Role::DeviceCompile});
  return name.substr(0, name.size() - extensionOf(name).size()) + "." +
         (stops.empty() ? "o" : stops.back().name().substr(1));
}

Invocation readInvocation(const Strings& argv) {
  Invocation call = parseInvocation(argv);
  expectPlainCompile(call.flags.without({Role::SideFile}));
  if (call.flags.has(Role::DeviceLink))
    throw Refusal(Reason::CompilerLinks, "the compiler's own device link cannot be improved");
  if (!call.links() && !call.flags.has(Role::Input))
    throw Refusal(Reason::NoGpuSource, "it names no source");
  refuseProbe(call.flags);
  for (size_t i = 0; i < call.flags.size(); ++i) {
    const std::string& input = call.flags[i].value;
    if (call.flags[i].role() != Role::Input) continue;
    if (!isFile(input)) throw Refusal(Reason::UnusualCommand, "{} is no regular file", input);
    if (!call.links() && std::ranges::count(call.gpuSources, i) == 0)
      throw Refusal(Reason::NoGpuSource, "fatlink does not know {} to be a GPU source for {}",
                    input, fileName(call.compiler));
  }
  // Only the compiler can say for sure what such a file means, so its name must reach the compiler.
  if (call.gpuSources.size() > (call.links() ? 0 : 1) && call.arguments != call.flags.argv())
    throw Refusal(Reason::UnusualCommand,
                  "it would have to be taken apart, and has a response file");
  return call;
}

Session launcherSession(const Vendor& vendor, const std::string& compiler, const Flags& flags,
                        std::shared_ptr<ActionCache> cache) {
  Session session = sessionFor(vendor, compiler, flags, std::move(cache),
                               compiler.empty() ? Commands::Own : Commands::Users);
  session.label.subject = flags.value(Role::Output);
  session.verbose = isSwitchedOn("FATLINK_VERBOSE");
  session.executor = makeExecutor({.verbose = session.verbose});
  return session;
}

}  // namespace fatlink
