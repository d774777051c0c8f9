// The key has the toolchain's fingerprint and the command, with marks for its places and without
// the names of its outputs. Under it the cache lists footprints, and under each that holds, a
// result.
#include "compile/direct.h"

#include <llvm/ADT/StringExtras.h>

#include <filesystem>

#include "action/explanation.h"
#include "compile/skip.h"
#include "store/footprint.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/interrupt.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

using Part = CompileRequest::Part;

// The listed files are a library's dependencies, or those in a command's depfile.
enum WholeOutput : uint8_t {
  OutputBytes,
  SharedId,
  HiddenMessages,
  ListedFiles,
  Explained,
  SkipRecord
};

bool namesDirectory(const Flag& flag) {
  return flag.role() == Role::IncludeDirectory || flag.role() == Role::SystemIncludeDirectory;
}

// Any other name might be expanded by nvcc's shell, or taken for a stream.
bool onlyNamesOutput(const Flag& flag) {
  std::string name = flag.value;
  std::erase_if(name, [](char c) { return c == ' ' || !llvm::isASCII(c); });
  return (flag.role() == Role::Output || flag.role() == Role::Depfile) && isPlainPath(name) &&
         !startsWithAny(name, {"-", "@", "/dev/", "/proc/"});
}

Places placesOf(const Toolchain& toolchain, const std::string& source, const Flags& flags) {
  Strings directories{directoryOf(source)};
  std::string fixed = join(toolchain.includePath, " ");
  for (const Flag& flag :
       flags.without({Role::Input, Role::Output, Role::Depfile, Role::OptionsFile})) {
    if (namesDirectory(flag))
      directories.push_back(flag.value);
    else
      fixed += " " + join(flag.argv, " ");
  }
  return {directories, fixed};
}

// Only the compiler can say for sure what such a file means, so its text counts beside its flags.
Strings optionsFilesOf(const CompileRequest& request) {
  Strings files;
  for (const Flag& flag : request.flags.only({Role::OptionsFile}))
    append(files, split(flag.argv.front(), ","));
  if (files.empty()) expandOptionsFiles(request.arguments, {}, files);
  return files;
}

class DirectLookup {
 public:
  // `flags` are those that the driver gets, and `behindWrapper` says which driver that is.
  DirectLookup(const Splitter& splitter, const Session& session, const CompileRequest& request,
               Flags flags, const std::string& behindWrapper)
      : splitter_(splitter),
        session_(session),
        request_(request),
        flags_(std::move(flags)),
        places_(placesOf(session.toolchain(), request.source, flags_)),
        footprints_(places_, circumstances()),
        shared_{.command = {Strings{"", behindWrapper} + description()},
                .tool = session.toolchain().fingerprint},
        action_(shared_.under(CutOff::Footprint, "",
                              {"output", "id", "messages", "files", "explained", "skip"})) {
    append(action_.command.argv, {places_.hide(request.source), request.unitId});
  }

  std::optional<Compiled> find() {
    std::optional<Result> result =
        session_.cache->findByFootprint(action_, [this](std::string_view footprint) {
          hasSeenCode_ |= Footprints::hasCode(footprint);
          return footprints_.holds(footprint);
        });
    if (!result) return std::nullopt;
    return deliver(*result, "");
  }

  // Whether find() has passed a footprint with a digest of its code.
  bool hasSeenCode() const { return hasSeenCode_; }

  std::optional<Compiled> findBySkipping(const Preprocessed& preprocessed) {
    skip_ = Skip::of(session_, places_, shared_, preprocessed);
    if (!skip_) return std::nullopt;
    std::optional<Footprints::Likeness> earlier;
    std::optional<Result> result = session_.cache->findByFootprint(
        action_,
        [&](std::string_view footprint) {
          earlier = footprints_.holdsForCode(footprint, skip_->digest(), skip_->projectFiles());
          return earlier.has_value();
        },
        [&](Result& found) {
          Strings& parts = found.outputs;
          return skip_->adopt(parts[SkipRecord], {earlier->changed.begin(), earlier->changed.end()},
                              parts[OutputBytes], parts[HiddenMessages]);
        });
    if (!result) return std::nullopt;
    Reading& reading = earlier->reading;
    Strings directories = reading.search.directories + preprocessed.search.directories;
    reading.search = preprocessed.search;
    reading.search.directories = std::move(directories);
    tryToKeep([&] { put(std::move(reading), *result, /*hasCode=*/true); });
    return deliver(*result, ", which reaches no changed code");
  }

  void keep(const Compiled& compiled, uint64_t kernels) {
    tryToKeep([&] { keepOrThrow(compiled, kernels); });
  }

 private:
  Compiled deliver(Result& result, const char* remark) const {
    if (session_.verbose)
      std::fprintf(stderr, "# from the cache: all of %s%s\n", request_.source.c_str(), remark);
    Strings& parts = result.outputs;
    Explanation::repeat(session_, request_.source, parts[Explained]);
    Compiled compiled{{0, places_.show(parts[HiddenMessages])},
                      split(places_.show(parts[ListedFiles]), "\n")};
    if (request_.part != Part::Command) {
      writeFile(request_.output, parts[OutputBytes]);
      return compiled;
    }
    OutputFile output(request_.output);
    writeFile(output.path(),
              splitter_.withOwnId(request_, std::move(parts[OutputBytes]), parts[SharedId]));
    if (const Depfile depfile = splitter_.depfileOf(request_, flags_, compiled.dependencies);
        !depfile.path.empty())
      writeFile(depfile.path, depfile.text);
    output.commit();
    return compiled;
  }

  // `keep` throws, with a reason that completes "since", if the result cannot be kept.
  void tryToKeep(const std::function<void()>& keep) const {
    if (!session_.cache->canKeep()) return;
    try {
      // The compiler and its configuration are read during the compile too.
      std::set<std::string> steady;
      for (const std::string& file : session_.toolchain().dependencies + optionsFilesOf(request_))
        if (isFile(file) && changedSince(file, session_.startedAt, steady))
          fail("{} changed during the compile", file);
      keep();
    } catch (const Error& reason) {
      stopIfInterrupted();
      if (Explanation::isWanted())
        std::fprintf(stderr, "fatlink: %s: no direct hit next time, since %s\n",
                     request_.source.c_str(), reason.what());
    }
  }

  void put(Reading reading, Result& result, bool hasCode) {
    reading.code = hasCode ? skip_->digest() : "";
    result.outputs.resize(SkipRecord);
    result.outputs.push_back(hasCode ? skip_->record() : "");
    action_.kernels = result.kernels;
    session_.cache->putByFootprint(action_, footprints_.record(std::move(reading), startedAt_),
                                   result);
  }

  void keepOrThrow(const Compiled& compiled, uint64_t kernels) {
    const Provenance& provenance = *compiled.provenance;
    const bool isCommand = request_.part == Part::Command;
    Strings listed = isCommand ? parseDepfile(provenance.depfile.text) : compiled.dependencies;
    if (isCommand && splitter_.depfileOf(request_, flags_, listed) != provenance.depfile)
      fail("its depfile has an unusual form");
    for (std::string& file : listed) file = places_.hide(file);

    Result result{{.cpuMicroseconds = compiled.cpuMicroseconds},
                  {isCommand ? provenance.output : readFile(request_.output),
                   isCommand ? provenance.sharedId : "", places_.hideInText(compiled.output),
                   join(listed, "\n"), Explanation::recordOf(session_, request_.source)}};
    if (compiled.output.find('\1') != std::string::npos) fail("its messages are no text");
    Reading reading{provenance.files + Strings{request_.source}, provenance.search,
                    circumstancesOf(provenance, result.outputs), provenance.holdsTimes};
    result.kernels = kernels;
    const bool hasCode = skip_ && !provenance.holdsCounts && !provenance.holdsTimes &&
                         (skip_->recordsPositions() || !provenance.holdsDirectory);
    put(std::move(reading), result, hasCode);
    if (hasCode) skip_->vouchIfAlike(result.outputs[OutputBytes], result.outputs[HiddenMessages]);
  }

  // All but the source and its id.
  Strings description() const {
    // This stops compiling when CompileRequest gains a member, until that has a place here.
    const auto& [part, source, flags, output, arguments, identity, unitId, archs, destination, emit,
                 maxThreads, wrapperKernels, lto, precompile, relocatable, compression, skips,
                 wasOffered] = request_;
    Strings words{format("{} {} {} {} {} {} {} {}", static_cast<int>(part), static_cast<int>(emit),
                         maxThreads.value_or(0), lto, relocatable, static_cast<int>(compression),
                         session_.color, precompile && !isSwitchedOn("FATLINK_NO_PCH")),
                  join(archs, " "), wrapperKernels};
    for (const Flag& flag : flags_.without({Role::OptionsFile})) {
      if (flag.role() == Role::Output && onlyNamesOutput(flag)) continue;
      if (flag.role() == Role::Input && flag.value == source) {
        words.emplace_back();
        continue;
      }
      Strings argv = flag.argv;
      if (flag.role() == Role::Input || namesDirectory(flag))
        argv.back().replace(argv.back().size() - flag.value.size(), flag.value.size(),
                            places_.hide(flag.value));
      words.push_back(onlyNamesOutput(flag) ? flag.name() : packList(argv));
    }
    for (const std::string& file : optionsFilesOf(request_))
      words.push_back(places_.hideInText(readFile(file)));
    for (const std::string& file : flags_.without({Role::OptionsFile}).namedFiles())
      words.push_back(session_.cache->identityOf(file));
    return words;
  }

  Circumstances circumstances() const {
    Circumstances all{{"directory", absolutePath(".")},
                      {"real path", realPath(request_.source)},
                      {"command", packList(request_.identity)}};
    all["locale"] = styleOfMessages();
    for (size_t place = 0; place < places_.all().size(); ++place)
      all[circumstanceOfPlace(place)] = places_.all()[place];
    return all;
  }

  std::set<std::string> circumstancesOf(const Provenance& provenance, const Strings& parts) const {
    const bool holdsPaths = provenance.holdsPaths || provenance.holdsCommand;
    const bool hasRelativePath = std::ranges::any_of(
        provenance.files, [](const auto& file) { return !file.starts_with('/'); });
    const auto mentions = [&](const std::string& path) {
      return path != "/" && (llvm::StringRef(parts[OutputBytes]).contains(path) ||
                             llvm::StringRef(parts[HiddenMessages]).contains(path));
    };
    std::set<std::string> names;
    if (provenance.holdsDirectory || provenance.holdsCommand || (holdsPaths && hasRelativePath) ||
        (hasRelativePath && mentions(absolutePath("."))))
      names.emplace("directory");
    if (provenance.holdsRealPath || holdsPaths || mentions(directoryOf(realPath(request_.source))))
      names.emplace("real path");
    if (provenance.holdsCommand) names.emplace("command");
    if (!parts[HiddenMessages].empty()) names.emplace("locale");
    for (size_t place = 0; place < places_.all().size(); ++place)
      if (holdsPaths || mentions(places_.all()[place])) names.insert(circumstanceOfPlace(place));
    return names;
  }

  const Splitter& splitter_;
  const Session& session_;
  const CompileRequest& request_;
  Flags flags_;
  Places places_;
  Footprints footprints_;
  Action shared_;
  Action action_;
  std::unique_ptr<Skip> skip_;
  bool hasSeenCode_ = false;
  int64_t startedAt_ = nanosecondsNow();
};

// hipcc looks for a GPU if it is given no architecture, and a wrapper may ask for this machine in a
// command although it has not in the toolchain's question.
std::unique_ptr<DirectLookup> lookupFor(const Splitter& splitter, const Session& session,
                                        const CompileRequest& request) {
  std::error_code ignored;
  if (session.dryRun || session.keepTemps || session.refusalToSplit() ||
      request.emit != Emit::Object || request.flags.has(Role::SideFile) ||
      std::filesystem::equivalent(request.source, request.output, ignored))
    return nullptr;
  const Toolchain& toolchain = session.toolchain();
  const bool isCommand = request.part == Part::Command;
  if (isCommand && !request.flags.has(Role::Architecture) &&
      fileName(toolchain.compiler).starts_with("hipcc"))
    return nullptr;
  if (toolchain.insight == Toolchain::Insight::Whole)
    return std::make_unique<DirectLookup>(splitter, session, request, request.flags, "");
  if (toolchain.insight == Toolchain::Insight::Partial || !isCommand) return nullptr;

  const Answer answer = splitter.askBehindWrapper(session, request);
  Flags flags = splitter.flagTable().parseCommandLine(answer.arguments);
  if (!flags.native().empty() || flags.values(Role::Input) != Strings{request.source} ||
      flags.values(Role::Output) != request.flags.values(Role::Output))
    return nullptr;
  return std::make_unique<DirectLookup>(splitter, session, request, std::move(flags),
                                        answer.program + session.cache->identityOf(answer.program));
}

}  // namespace

Compiled compileOrReuse(const Splitter& splitter, const Session& session,
                        const CompileRequest& request) {
  const std::unique_ptr<DirectLookup> lookup = lookupFor(splitter, session, request);
  if (!lookup) return splitter.split(session, request);
  std::optional<Compiled> found = lookup->find();
  if (found) return *found;

  CompileRequest own = request;
  own.wasOffered = lookup->hasSeenCode();
  if (!isSwitchedOn("FATLINK_NO_SKIP"))
    own.skips = [&](const Preprocessed& preprocessed) {
      found = preprocessed.search.isKnown ? lookup->findBySkipping(preprocessed) : std::nullopt;
      return found.has_value();
    };
  const uint64_t kernelsBefore = session.cache->kernelsSoFar();
  Compiled compiled = splitter.split(session, own);
  if (found) return *found;
  if (compiled.status == 0 && !compiled.needsOtherFile && compiled.provenance &&
      session.tally().isRepeatable())
    lookup->keep(compiled, session.cache->kernelsSoFar() - kernelsBefore);
  return compiled;
}

}  // namespace fatlink
