#include "action/parcel.h"

#include <cstdlib>

#include "action/directory.h"
#include "store/entry.h"
#include "support/argv.h"
#include "support/error.h"

namespace fatlink {
namespace {

enum ParcelPart : uint8_t {
  CommandPart,
  ThenPart,
  OutputsPart,
  GuardPart,
  ProgramsPart,
  LoosePart,
  InstalledPart,
  FirstInputPart,  // The name and the contents of each.
};
// Each output follows, after the time at which it was written.
enum ResultPart : uint8_t { MessagesPart, CpuPart, PeakPart, FirstOutputPart };

Strings listIn(std::string_view bytes) { return unpackList(bytes).value_or(Strings()); }

std::string packCommand(const Command& command) {
  return packList({packList(command.argv), packList(command.environment), command.directory});
}

Command unpackCommand(std::string_view bytes) {
  const Strings parts = listIn(bytes);
  Command command{listIn(parts.at(0)), listIn(parts.at(1)), parts.at(2)};
  const std::string here = realPath(".") + "/";
  for (Strings* words : {&command.argv, &command.environment})
    for (std::string& word : *words) word = replaceAll(word, kWorkerDirectory, here);
  return command;
}

Parcel unpackParcel(std::string_view bytes) {
  std::optional<Strings> found = unpackEntry(kParcelFile, bytes);
  if (!found) fail("its input is damaged");
  Strings& parts = *found;
  Parcel parcel{{.command = unpackCommand(parts.at(CommandPart)),
                 .then = unpackCommand(parts.at(ThenPart)).argv,
                 .outputs = listIn(parts.at(OutputsPart)),
                 .hidesFullDisk = !parts.at(GuardPart).empty()}};
  const Strings programs = listIn(parts.at(ProgramsPart));
  for (size_t i = 0; i < programs.size(); i += 2)
    parcel.programs[programs[i]] = unpackCommand(programs.at(i + 1));
  parcel.looseInputs = listIn(parts.at(LoosePart));
  const Strings installed = listIn(parts.at(InstalledPart));
  for (size_t i = 0; i < installed.size(); i += 2)
    parcel.installed[installed[i]] = installed.at(i + 1);
  for (size_t i = FirstInputPart; i < parts.size(); i += 2)
    parcel.action.inputs.push_back({parts[i], std::move(parts.at(i + 1))});
  return parcel;
}

std::string packResult(Result result) {
  Strings parts{result.output, std::to_string(result.cpuMicroseconds),
                std::to_string(result.peakBytes)};
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    parts.push_back(std::to_string(result.writtenAt[i]));
    parts.push_back(std::move(result.outputs[i]));
  }
  return packEntry(kResultFile, parts);
}

void expectInstalled(const Parcel& parcel) {
  for (const auto& [path, hash] : parcel.installed) {
    if (!isFile(path)) fail("it lacks {}", path);
    if (hashOfBytes(MappedFile(path).bytes()) != hash) fail("it has another version of {}", path);
  }
}

// A path of the user's may start with "..", and must not reach the root that way.
void useOwnTemporaryFiles() {
  constexpr size_t kDepth = 16;
  const std::string directory = realPath(".") + "/" + join(Strings(kDepth, "t"), "/");
  makeDirectories(directory);
  setenv("TMPDIR", directory.c_str(), /*replace=*/1);
}

}  // namespace

std::string Parcel::pack() const {
  Strings commands;
  for (const auto& [program, command] : programs) append(commands, {program, packCommand(command)});
  Strings hashes;
  for (const auto& [path, hash] : installed) append(hashes, {path, hash});
  Strings parts{packCommand(action.command),
                packCommand({action.then}),
                packList(action.outputs),
                action.hidesFullDisk ? "guard" : "",
                packList(commands),
                packList(looseInputs),
                packList(hashes)};
  for (const Input& input : action.inputs) {
    parts.push_back(input.name);
    parts.emplace_back(input.contents);
  }
  return packEntry(kParcelFile, parts);
}

std::optional<Result> unpackResult(std::string_view bytes, size_t outputs) {
  std::optional<Strings> parts = unpackEntry(kResultFile, bytes);
  if (!parts || parts->size() != FirstOutputPart + (2 * outputs)) return std::nullopt;
  Result result{{.output = parts->at(MessagesPart),
                 .cpuMicroseconds = std::stoull(parts->at(CpuPart)),
                 .peakBytes = std::stoull(parts->at(PeakPart))}};
  for (size_t i = FirstOutputPart; i < parts->size(); i += 2) {
    result.writtenAt.push_back(std::stod(parts->at(i)));
    result.outputs.push_back(std::move(parts->at(i + 1)));
  }
  return result;
}

// The loose inputs are copied, since a server may give files of equal contents one inode, and a
// preprocessor would take those for one file.
int runParcel() {
  clearenv();
  useOwnTemporaryFiles();
  Parcel parcel = unpackParcel(MappedFile(kParcelFile).bytes());
  expectInstalled(parcel);
  Action& action = parcel.action;
  for (const std::string& name : parcel.looseInputs)
    action.inputs.push_back({fileName(name), MappedFile(name).bytes()});
  const ActionDirectory directory(action, /*keep=*/false, action.hidesFullDisk);
  for (Input& input : action.inputs) input.contents = {};

  Result result;
  for (const Strings& argv : {action.command.argv, action.then}) {
    if (argv.empty() || result.status != 0) break;
    Command command = directory.commandOf(argv);
    const Command& program = parcel.programs.at(argv.front());
    command.argv = program.argv + Strings{command.argv.begin() + 1, command.argv.end()};
    append(command.environment, program.environment);
    result.append(execute(command, Output::Capture));
  }
  directory.collect(result);
  if (result.status != 0) {
    std::fputs(result.output.c_str(), stderr);
    return kToolFailed;
  }
  writeFile(kResultFile, packResult(std::move(result)));
  return 0;
}

}  // namespace fatlink
