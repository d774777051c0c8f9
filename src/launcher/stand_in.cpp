// The two processes share a directory. It holds the links, the compiler's command, and for each
// image a tally, with either a copy of the image or the reason why the real linker made it.
#include "launcher/stand_in.h"

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

constexpr const char* kStandInDirectory = "FATLINK_STAND_IN";
constexpr const char* kSearchPath = "COMPILER_PATH";  // Where GCC and clang look for their tools.

// Whether the arguments were those of a device link.
bool linkImage(const Session& session, const Invocation& call, const Strings& arguments,
               const std::string& image) {
  const TempDir temp(/*keep=*/false);
  std::optional<LinkJob> job = call.vendor->linker.standIn->readLink(arguments, temp.path());
  if (!job) return false;
  job->flags.add(call.flags.only({Role::Toolchain}));
  const std::string output = std::exchange(job->output, temp.file("image"));
  call.vendor->linker.link(session, *job);
  copyFile(job->output, output);
  copyFile(job->output, image);
  return true;
}

std::string realLinker(const Invocation& call, const std::string& name) {
  const Outcome answer = execute({Strings{call.compiler, "-print-prog-name=" + name} +
                                  call.flags.only({Role::Toolchain}).argv()},
                                 Output::Capture);
  const Strings lines = split(answer.output, "\n");
  if (answer.status != 0 || lines.empty()) fail("{} cannot find {}", call.compiler, name);
  return lines.back();
}

}  // namespace

LinkResult linkWithStandIn(const Session& session, const Invocation& call, const Strings& linkers,
                           Output output) {
  const TempDir temp(/*keep=*/false);
  const std::string& scratch = temp.path();
  if (scratch.find(':') != std::string::npos)
    throw Refusal(Reason::UnusualCommand, "the temporary directory has a colon in its path");
  for (const std::string& name : linkers)
    makeSymlink(executablePath(), format("{}/{}", scratch, name));
  writeArgumentList(scratch + "/command",
                    Strings{call.compiler} +
                        call.flags.only({Role::Toolchain, Role::Jobs, Role::Output}).argv() +
                        (session.warnsOfCode ? Strings() : Strings{"-w"}));
  const std::string path =
      join(Strings{scratch} + split(environmentVariable(kSearchPath), ":"), ":");
  const Outcome outcome =
      execute({Strings{call.compiler} + call.arguments,
               {format("{}={}", kSearchPath, path), format("{}={}", kStandInDirectory, scratch)}},
              output);
  Tally all;
  Strings images;
  for (const auto& entry : std::filesystem::directory_iterator(scratch)) {
    if (entry.path().extension() == ".tally") all.addFields(readArgumentList(entry.path()));
    if (entry.path().extension() == ".image") images.push_back(entry.path());
  }
  if (images.empty())
    return {outcome.status, all.refusal().value_or(nothingToLink()), outcome.output};
  session.tally().addFields(all.fields());
  if (outcome.status == 0 && refuseSecondCopies(call, images) != 0) return {1, {}, "", true};
  return {outcome.status, {}, outcome.output};
}

bool isStandIn(const std::string& program) {
  const std::string directory = environmentVariable(kStandInDirectory);
  std::error_code error;
  return !directory.empty() && std::filesystem::equivalent(directoryOf(program), directory, error);
}

int standIn(const std::string& program, const Strings& arguments) {
  const std::string directory = environmentVariable(kStandInDirectory);
  Strings path = split(environmentVariable(kSearchPath), ":");
  std::erase(path, directory);
  unsetenv(kSearchPath);
  if (!path.empty()) setenv(kSearchPath, join(path, ":").c_str(), /*replace=*/1);

  const Invocation call = parseInvocation(readArgumentList(directory + "/command"));
  const std::string result = format("{}/{}", directory, getpid());
  // The messages of a link that fails are dropped, since the real linker has the last word.
  const MemoryFile messages;
  bool isLinked = false;
  {
    const int standardError = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(messages.descriptor(), STDERR_FILENO);
    const llvm::scope_exit restore([&] { dup2(standardError, STDERR_FILENO); });
    const Session session = launcherSession(*call.vendor, call.compiler, call.flags, openCache());
    try {
      isLinked = linkImage(session, call, arguments, result + ".image");
    } catch (const Error& error) {
      const Refusal refusal = Refusal::of(error);
      session.tally().passThrough(refusal.reason != Reason::Error
                                      ? refusal
                                      : Refusal(Reason::CompilerLinks, "{}", error.what()));
    }
    writeArgumentList(result + ".tally", session.tally().fields());
  }
  stopIfInterrupted();
  if (isLinked) {
    std::fputs(messages.contents().c_str(), stderr);
    return 0;
  }
  becomeProgram(Strings{realLinker(call, fileName(program))} + arguments);
}

}  // namespace fatlink
