// Compiles a source as `nvcc -c` or `nvcc -dc` does, by running the steps that nvcc lists. Whatever
// those steps do not cover is left to nvcc.
#include <llvm/ADT/StringRef.h>

#include <set>

#include "nvidia/compile/host_object.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/compile/module_id.h"
#include "nvidia/compile/pipeline.h"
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
  const Strings question{"--dryrun", "--keep", "--keep-dir", std::string(kPipelineDirectory)};
  Answer answer = session.cache->inTurn(
      [&] { return askNvcc({Strings{toolchain.compiler} + request.arguments + question}); });
  expectPlainWrapper(toolchain, answer);
  for (const std::string& own : question)
    if (const auto place = std::ranges::find(answer.arguments, own);
        place != answer.arguments.end())
      answer.arguments.erase(place);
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

// nvcc reads the dependencies from the line markers too, and escapes only spaces.
void writeNvccDepfile(const Listing& listing, const Stages& stages, const CompileRequest& request) {
  Strings targets{request.output};
  Strings names;
  for (const Flag& flag : listing.flags.only({Role::Depfile})) {
    names.push_back(flag.name());
    if (flag.name() == "-MT") targets.push_back(flag.value);
  }
  std::string rule = format("{} : {}", targets.back(), replaceAll(request.source, " ", "\\ "));
  std::string phony;
  std::set<std::string> seen{request.source};
  for (const Command& step : stages.preprocess)
    for (const std::string& file :
         includedFiles(MappedFile(step.argv.back()).bytes(), !contains(names, "-MMD"))) {
      if (!seen.insert(file).second) continue;
      rule += " \\\n    " + replaceAll(file, " ", "\\ ");
      phony += format("\n{}:\n", replaceAll(file, " ", "\\ "));
    }
  OutputFile file(listing.depfile);
  writePieces(file.path(), {rule, "\n", contains(names, "-MP") ? phony : ""});
  file.commit();
}

}  // namespace

Outcome compileCommand(const Session& session, const CompileRequest& request) {
  const TempDir scratch(session.keepTemps);
  const Workspace workspace{session, request.source, scratch.path()};
  const Listing listing = listSteps(session, request, scratch.path());
  Stages stages(listing.steps);
  if (stages.cudafe.size() != 1 || stages.fatbinary.size() != 1 || stages.host.size() != 1 ||
      stages.preprocess.size() != stages.cicc.size() + 1)
    throw Refusal(Reason::UnusualSteps, "nvcc's steps are not the usual ones");
  stages.hidesModuleId = true;
  stages.afterPreprocessing = [&] {
    if (!listing.depfile.empty()) writeNvccDepfile(listing, stages, request);
    prepareModuleId(stages.cudafe.front(), session, request);
  };
  stages.compileHost = [&](const Command& step) {
    return compileHostObject(workspace, step, stages.fatbinary.front());
  };

  Outcome all{0, listing.remarks};
  all.append(runStages(workspace, stages));
  if (all.status < 0) throw Refusal(Reason::ToolFailed, "{} crashed or was killed", all.tool);
  return all;
}

}  // namespace fatlink::nvidia
