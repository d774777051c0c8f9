// Compiles a source as nvcc does with -c, -dc, -cubin, -ptx or -fatbin, by running the steps that
// it lists. Whatever those steps do not cover is left to nvcc.
#include <llvm/ADT/StringRef.h>

#include <set>

#include "nvidia/compile/host_object.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/compile/module_id.h"
#include "nvidia/compile/pipeline.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/flags.h"
#include "nvidia/known_flags.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/argv.h"

namespace fatlink::nvidia {
namespace {

// What nvcc says that it would do.
struct Listing {
  std::vector<Command> steps;
  std::string depfile;
  Flags flags;          // All that nvcc itself got, with those of a wrapper and of the environment.
  std::string remarks;  // What nvcc itself said, such as that an architecture is deprecated.
};

// nvcc hands each step to a shell. This says whether the shell would only split it and remove
// quotes, as splitArguments() does.
bool isPlainForShell(llvm::StringRef line) {
  line.consume_front("\"$CICC_PATH/cicc\"");
  if (line.contains(" \"\" ") || line.contains(" '' ")) return false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '\\') {
      if (quote == '\'' || ++i == line.size()) return false;
      if (quote == '"' && !llvm::StringRef("\"\\$`").contains(line[i])) return false;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != '\'' &&
               llvm::StringRef(quote == 0 ? "$`;&|<>()*?[{~#" : "$`").contains(c)) {
      return false;
    }
  }
  return quote == 0;
}

// The host compiler would name a further file after one of nvcc's temporary ones.
void expectKnownFlags(const Toolchain& toolchain, const Flags& flags) {
  expectPlainCompile(flags);
  const Flags host = hostFlagsIn(flags);
  expectPlainCompile(host);
  for (const Flag& flag : host.only({Role::Depfile}))
    throw Refusal(Reason::SideFile, "{} is for the compiler alone", flag.argv.front());
  if (const std::optional<Refusal> refusal = refusalOfFlags(toolchain, flags))
    throw Refusal(*refusal);
}

Listing listSteps(const Session& session, const CompileRequest& request,
                  const std::string& scratch) {
  const Toolchain& toolchain = session.toolchain();
  const Answer answer = askBehindWrapper(session, request);
  Listing listing{.flags =
                      withFlagsOfEnvironment(toolchain, nvccFlagTable().parse(answer.arguments))};
  expectKnownFlags(toolchain, listing.flags);
  obeyJobsFlag(listing.flags);
  for (const std::string& text : split(answer.output, "\n")) {
    llvm::StringRef line = withoutRedirections(text);
    if (!line.consume_front("#$ "))
      listing.remarks += text + "\n";
    else if (line.consume_front("-- Filter Dependencies -- > "))
      listing.depfile = line;
    else if (line.find(' ') < line.find('=') && !isPlainForShell(line))
      throw Refusal(Reason::UnusualSteps, "nvcc would have a shell expand one of its steps");
  }
  listing.steps = parsePipeline(toolchain.compiler, answer.output, scratch).steps;
  return listing;
}

// nvcc reads the dependencies from the line markers too.
Strings dependenciesOf(const Listing& listing, const Stages& stages, const std::string& source) {
  const bool withSystem =
      std::ranges::none_of(listing.flags, [](const Flag& flag) { return flag.name() == "-MMD"; });
  Strings files{source};
  std::set<std::string> seen{source};
  for (const Command& step : stages.preprocess)
    for (const std::string& file : includedFiles(MappedFile(step.argv.back()).bytes(), withSystem))
      if (seen.insert(file).second) files.push_back(file);
  return files;
}

// Without host code, one of NVIDIA's tools writes the output. Returns where it now does.
std::string redirectOutput(std::vector<Command>& steps, const Workspace& workspace,
                           const std::string& output, const Flag& stop) {
  std::string path = workspace.file("output." + stop.name().substr(1));
  for (Command& step : steps) {
    if (contains(step.argv, "-E")) continue;
    replaceArgument(step.argv, output, {path});
    // With -ptx, nvcc does not ask for the files that show how far cicc has come.
    if (fileName(step.argv.front()) == "cicc" && !contains(step.argv, "--stub_file_name"))
      step.argv.insert(step.argv.begin() + 1,
                       {"--gen_c_file_name", workspace.file("output.c"), "--stub_file_name",
                        workspace.file("output.stub.c"), "--gen_device_file_name",
                        workspace.file("output.gpu")});
    replaceArgument(step.argv, "--create=" + output, {"--create=" + path});
  }
  return path;
}

void expectUsualStages(const Stages& stages, bool hasHostCode) {
  const size_t host = hasHostCode ? 1 : 0;
  if (stages.cudafe.size() != host || stages.host.size() != host || stages.cicc.empty() ||
      stages.fatbinary.size() < host || stages.fatbinary.size() > 1 ||
      stages.preprocess.size() < stages.cicc.size() + host ||
      stages.preprocess.size() > stages.cicc.size() + 1)
    throw Refusal(Reason::UnusualSteps, "nvcc's steps are not the usual ones");
}

// A device link joins such code with that of other sources.
bool isLinkedLater(const Listing& listing, const Command& cicc) {
  return contains(cicc.argv, "--device-c") ||
         std::ranges::any_of(listing.flags.argv(), [](const std::string& word) {
           return word == "-ewp" || word == "--extensible-whole-program";
         });
}

// A compressed fat binary would not show the id, so each architecture's code is searched too.
bool holdsId(const Stages& stages, const std::string& output, const std::string& id) {
  return llvm::StringRef(output).contains(id) ||
         std::ranges::any_of(stages.cicc, [&](const Command& cicc) {
           return llvm::StringRef(MappedFile(valuesOf(cicc.argv, "-o").back()).bytes())
               .contains(id);
         });
}

}  // namespace

Answer askBehindWrapper(const Session& session, const CompileRequest& request) {
  const Toolchain& toolchain = session.toolchain();
  const Strings question{"--dryrun", "--keep", "--keep-dir", std::string(kPipelineDirectory)};
  Answer answer = session.cache->inTurn(
      [&] { return askNvcc({Strings{toolchain.compiler} + request.arguments + question}); });
  expectPlainWrapper(toolchain, answer);
  for (const std::string& own : question)
    if (const auto place = std::ranges::find(answer.arguments, own);
        place != answer.arguments.end())
      answer.arguments.erase(place);
  return answer;
}

// nvcc escapes only spaces.
Depfile depfileOf(const CompileRequest& request, const Flags& flags, const Strings& files) {
  const std::string& output = request.output;
  Depfile depfile{output.substr(0, output.size() - extensionOf(output).size()) + ".d", output};
  Strings names;
  for (const Flag& flag : flags.only({Role::Depfile})) {
    names.push_back(flag.name());
    if (flag.name() == "-MF") depfile.path = flag.value;
    if (flag.name() == "-MT") depfile.text = flag.value;
  }
  if (!contains(names, "-MD") && !contains(names, "-MMD")) return {};
  std::string phony;
  for (const std::string& file : files) {
    const std::string name = replaceAll(file, " ", "\\ ");
    depfile.text += (&file == files.data() ? " : " : " \\\n    ") + name;
    if (&file != files.data() && contains(names, "-MP")) phony += format("\n{}:\n", name);
  }
  depfile.text += "\n" + phony;
  return depfile;
}

Compiled compileCommand(const Session& session, const CompileRequest& request) {
  const TempDir scratch(session.keepTemps);
  const Workspace workspace{session, request.source, scratch.path()};
  Provenance& provenance = *workspace.provenance;
  Listing listing = listSteps(session, request, scratch.path());
  nameFilesByArchitecture(workspace, listing.steps);
  const Flags stops = listing.flags.only({Role::DeviceCompile});
  const std::string deviceOutput =
      stops.empty() ? "" : redirectOutput(listing.steps, workspace, request.output, stops.back());
  Stages stages(listing.steps);
  expectUsualStages(stages, stops.empty());

  Command& idMaker = stops.empty() ? stages.cudafe.front() : stages.cicc.front();
  std::optional<HostJobs> jobs;
  std::string seed;
  bool mustBeUnique = isLinkedLater(listing, stages.cicc.front());
  stages.hidesModuleId = stops.empty();
  stages.skips = request.skips;
  stages.afterPreprocessing = [&] {
    if (!listing.depfile.empty()) {
      const Strings files = dependenciesOf(listing, stages, request.source);
      provenance.depfile = {listing.depfile, depfileOf(request, listing.flags, files).text};
      OutputFile file(listing.depfile);
      writeFile(file.path(), provenance.depfile.text);
      file.commit();
    }
    // Debug information and bitcode hold the host's symbols where they cannot be renamed.
    if (stops.empty()) jobs = askAboutHostObject(workspace, stages.host.front());
    mustBeUnique |= stops.empty() && (!jobs || jobs->hasDebugInfo);
    seed = prepareModuleId(idMaker, session, request, mustBeUnique);
  };
  stages.compileHost = [&](const Command& step) {
    return compileHostObject(workspace, step, stages.fatbinary.front(), jobs);
  };

  Compiled all = runStages(workspace, stages);
  if (all.isSkipped) return all;
  all.output.insert(0, listing.remarks);
  if (all.status < 0) throw Refusal(Reason::ToolFailed, "{} crashed or was killed", all.tool);
  if (all.status != 0 && !stops.empty() && all.tool == "ptxas")
    throw Refusal(Reason::ToolFailed, "ptxas failed, and its messages may name the output");
  if (all.status != 0 || (stops.empty() && !jobs)) return all;

  if (!stops.empty()) {
    provenance.output = readFile(deviceOutput);
    if (!stages.fatbinary.empty()) expectWholeFatBinary(provenance.output);
    if (all.output.find(fileName(deviceOutput)) != std::string::npos)
      throw Refusal(Reason::UnusualSteps, "a message names the output");
  }
  const std::string id = readFile(valuesOf(idMaker.argv, "--module_id_file_name").at(0));
  if (request.unitId.empty() && holdsId(stages, provenance.output, id)) {
    provenance.holdsRealPath = true;
    provenance.holdsCommand |= id.ends_with(seed) && mustBeUnique;
    if (id.ends_with(seed) && !mustBeUnique && stops.empty()) provenance.sharedId = id;
  }
  OutputFile file(request.output);
  writeFile(file.path(), withOwnId(request, provenance.output, provenance.sharedId));
  file.commit();
  all.provenance = std::move(provenance);
  return all;
}

}  // namespace fatlink::nvidia
