#include "verify/trial.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "support/argv.h"
#include "support/error.h"
#include "support/installation.h"

namespace fatlink {
namespace {

constexpr std::string_view kResultName = "result";

// The options by which a linker writes a file besides its output.
Strings withLinkersFilesIn(const std::string& directory, Strings options, bool& takesNext) {
  for (std::string& option : options) {
    const std::string name = option.substr(0, option.find('='));
    const bool writes = contains({"-Map", "--Map", "--dependency-file", "--out-implib"}, name);
    if (std::exchange(takesNext, writes && name == option))
      option = directory + "/linker";
    else if (writes && name != option)
      option = format("{}={}/linker", name, directory);
  }
  return options;
}

// A side file goes beside the output, unless its flag gives it a name.
void refuseNamedSideFiles(const Flags& flags) {
  for (const Flag& flag : flags) {
    const bool isForHost = flag.role() == Role::HostList || flag.role() == Role::Host;
    const Strings argv = flag.role() == Role::HostList ? split(flag.value, ", ") : flag.argv;
    for (const Flag& each : isForHost ? clangFlagTable().parse(argv) : Flags{{flag}})
      if ((each.role() == Role::SideFile &&
           each.argv.back().find_first_of("./") != std::string::npos) ||
          (each.role() == Role::Depfile && isForHost) || each.argv.front().starts_with("-Wp,-M"))
        fail("{} names a file of its own", each.argv.front());
  }
}

// The arguments as they were written are kept where they can be, since only the compiler can say
// for sure what a response file means.
Strings redirected(const Invocation& call, const std::string& directory) {
  refuseNamedSideFiles(call.flags);
  const Strings output{"-o", format("{}/{}{}", directory, kResultName, call.links() ? "" : ".o")};
  Strings written = call.arguments;
  Strings expanded;
  bool isWritten = true;
  bool takesNext = false;
  for (const Flag& flag : call.flags) {
    Strings argv = flag.argv;
    if (flag.role() == Role::Output) argv = {};
    if (flag.name() == "-MF") argv = {"-MF", format("{}/{}.d", directory, kResultName)};
    if (flag.role() == Role::Linker || flag.role() == Role::LinkerList)
      argv.back() =
          replaceAll(argv.back(), flag.value,
                     join(withLinkersFilesIn(directory, split(flag.value, ","), takesNext), ","));
    if (flag.role() != Role::OptionsFile) append(expanded, argv);
    if (argv == flag.argv) continue;
    const auto place = std::ranges::search(written, flag.argv);
    isWritten &= !place.empty();
    written.insert(written.erase(place.begin(), place.end()), argv.begin(), argv.end());
  }
  return (isWritten ? written : expanded) + output;
}

// fatlink's own steps would keep their intermediate files in the user's directory.
Strings withoutBuildDirectory(const Strings& arguments) {
  Strings rest;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--build-dir")
      ++i;
    else if (!arguments[i].starts_with("--build-dir=") && arguments[i] != "--show-includes")
      rest.push_back(arguments[i]);
  }
  return rest;
}

// What __TIME__ may have been.
Strings timesOfDay(time_t from) {
  Strings times;
  for (time_t second = from; second <= std::time(nullptr); ++second) {
    std::array<char, 16> text{};
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%H:%M:%S", localtime_r(&second, &parts));
    times.emplace_back(text.data());
  }
  return times;
}

}  // namespace

Trials::Trials(const Invocation& call, bool isOwn)
    : call_(call),
      isOwn_(isOwn),
      temp_(/*keep=*/false),
      arguments_(redirected(call, temp_.file("out"))),
      startedAt_(std::time(nullptr)) {
  if (isOwn) arguments_ = withoutBuildDirectory(arguments_);
  writeArgumentList(temp_.file("arguments"), call.arguments);
}

// Leaves out the names of temporary files, ptxas's timings and fatlink's own warnings.
std::string Trials::plainMessages(std::string_view messages) const {
  static const llvm::Regex kTemporary(
      "TMPDIR/(fatlink-[A-Za-z0-9]{6}/)*(tmpxft_[0-9a-f_]+-[0-9]+_)?|tmpxft_[0-9a-f_]+-[0-9]+_");
  static const llvm::Regex kRandomPart(R"(-[0-9a-f]{6}\.|cc[A-Za-z0-9]{6}\.)");
  Strings lines;
  bool isFatlinks = false;
  for (std::string line : split(withoutIds(replaceAll(messages, file("tmp"), "TMPDIR")), "\n")) {
    isFatlinks = line.starts_with("fatlink: warning: ") || (isFatlinks && line.starts_with("  "));
    if ((isFatlinks && !isOwn_) || line.find("Compile time = ") != std::string::npos) continue;
    const bool namesTemporary = line.find("TMPDIR/") != std::string::npos;
    while (kTemporary.match(line)) line = kTemporary.sub("", line);
    while (namesTemporary && kRandomPart.match(line)) line = kRandomPart.sub(".", line);
    lines.push_back(line);
  }
  // nvcc's threads print as they finish.
  if (std::ranges::any_of(call_.flags, [](const Flag& flag) { return flag.name() == "-t"; }))
    std::ranges::sort(lines);
  return join(lines, "\n");
}

void Trials::addFiles(Facts& facts) const {
  for (const auto& entry : std::filesystem::directory_iterator(file("out"))) {
    const std::string name = entry.path().filename();
    if (entry.path().extension() == ".d") {
      // A precompiled header changes the order of the files that fatlink's own steps list.
      // No build system reads the depfile of a compile that failed.
      if (!isOwn_ && outcome_.status == 0)
        facts.addDigest({"", Subject::Behaviour, "depfile"}, "contents", readFile(entry.path()));
    } else if (entry.path().stem() == kResultName && contains({"", ".o"}, extensionOf(name))) {
      facts.add({"", Subject::Behaviour, "output"}, "is there", "yes");
      readFacts(entry.path(), call_.links() && !isOwn_ ? Scope::Program : Scope::Everything, facts);
    } else if (!call_.links()) {
      facts.add({"", Subject::Behaviour, "side files"}, "names", name);
    }
  }
}

Facts Trials::run(const Strings& prefix, const Strings& environment) {
  // ccache may stand behind the compiler's name, and would answer for both sides.
  const Strings common{"TMPDIR=" + file("tmp"), "CCACHE_DISABLE=1", "FATLINK_LOG",
                       "FATLINK_EXPLAIN", "FATLINK_VERBOSE"};
  const Command command{prefix + arguments_, common + environment};
  // fatlink has its own steps admitted, and the stock compiler is one.
  Step step({.name = fileName(prefix.front()), .subject = call_.flags.value(Role::Input)});
  outcome_ = step.complete([&] {
    for (const char* name : {"out", "tmp"}) {
      std::filesystem::remove_all(file(name));
      makeDirectories(file(name));
    }
    return prefix.front() == executablePath() ? execute(command, Output::Capture)
                                              : step.run(command);
  });

  Facts facts{.clang = isOwn_ || &call_.vendor->compiler.flagTable() != &clangFlagTable()
                           ? ""
                           : call_.compiler,
              .interchangeable = timesOfDay(startedAt_)};
  facts.add({"", Subject::Behaviour, "exit status"}, "value", std::to_string(outcome_.status));
  outcome_.output = plainMessages(outcome_.output);
  facts.addDigest({"", Subject::Behaviour, "messages"}, "text", outcome_.output);
  try {
    addFiles(facts);
  } catch (const Error& error) {
    stopIfInterrupted();
    facts.add({"", Subject::Behaviour, "output"}, "damage",
              replaceAll(error.what(), file("out/"), ""));
  }
  return facts;
}

}  // namespace fatlink
