// Turns the request for a library's source into clang's command: one for a half of the source, or
// the compiler's own for a host object that holds its device code.
#include "amdgpu/compile/clang.h"
#include "amdgpu/compile/half.h"
#include "amdgpu/object.h"
#include "amdgpu/plugin/contract.h"
#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "support/argv.h"
#include "support/depfile.h"

namespace fatlink::amdgpu {
namespace {

using Part = CompileRequest::Part;

// In microseconds. With a source's own includes precompiled, a faster front end costs little more
// than the preprocessor that a skip needs, and every compile would pay for that.
constexpr uint64_t kSlowFrontEnd = 1'500'000;

// These make the front end write a depfile, whatever its driver thinks of that.
Strings frontEndDepfileFlags(const std::string& depfile) {
  return {"-Xclang", "-dependency-file", "-Xclang", depfile,   "-Xclang",
          "-MT",     "-Xclang",          "output",  "-Xclang", "-sys-header-deps"};
}

// A launcher brings back only a depfile that the compiler's driver was asked for, if that. The
// preprocessor then runs again.
Strings filesOfDeviceHalf(const Session& session, const CompileRequest& request,
                          const std::string& arch, const std::string& depfile) {
  if (!isFile(depfile))
    expectSuccess(
        session.execute({{deviceCommand(session.toolchain(), arch, request.flags) +
                          frontEndDepfileFlags(depfile) +
                          Strings{"-fsyntax-only", "-Xclang", "-Eonly", request.source}}}),
        "list the headers of " + request.source);
  return parseDepfile(readFile(depfile));
}

Strings actionFlags(const CompileRequest& request) {
  switch (request.emit) {
    case Emit::Object:
      return request.lto ? Strings{"-c", "-emit-llvm"} : Strings{"-c", "-Xclang", "-emit-obj"};
    case Emit::Assembly:
      return {"-c", "-Xclang", "-S"};
    case Emit::Ir:
      return {"-c", "-Xclang", "-emit-llvm", "-Xclang", "-no-emit-llvm-uselists"};
    case Emit::Preprocessed:
      return {"-E"};
  }
  return {};
}

Plugin pluginOf(const Session& session, const CompileRequest& request) {
  if (request.part == Part::Host)
    return {canBuildPlugin(session.toolchain()) ? pluginFor(session) : "", PluginMode::Stock};
  Target::parse(request.archs.front())->rules();
  Plugin plugin{pluginFor(session), PluginMode::Object, request.maxThreads};
  if (request.lto && request.emit == Emit::Object) plugin.mode = PluginMode::Bitcode;
  if (request.wrapperKernels.empty()) return plugin;
  if (plugin.path.empty())
    fail("wrapper kernels can be dropped only where LLVM's headers are installed");
  plugin.options.push_back("-fatlink-wrapper-kernels=" + request.wrapperKernels);
  return plugin;
}

class UnitHalf {
 public:
  UnitHalf(const Session& session, const CompileRequest& request)
      : session_(session), request_(request) {
    if (!isHost()) installation_ = installationFor(session, arch(), request.flags);
    warnings_ = checkFlags(session, request.archs, request.flags);
    if (!isHost() && (request.maxThreads || !request.wrapperKernels.empty()) && usesPlugin(session))
      flags_ = clangFlagTable().parse(
          {format("--gpu-max-threads-per-block={}", plugin::kNoLaunchBounds)});
    flags_.add(request.flags);
  }

  Compiled compile() {
    HalfJob half{.argv = command(),
                 .source = request_.source,
                 .output = request_.output,
                 .isHost = isHost()};
    Compiled compiled = request_.emit == Emit::Preprocessed
                            ? Compiled{session_.execute({{half.argv}})}
                            : generate(half);
    if (compiled.isSkipped) return compiled;
    compiled.output.insert(0, warnings_);
    if (compiled.status != 0 || session_.dryRun) return compiled;
    if (needsSeal(half)) sealObject(request_.output);
    compiled.dependencies =
        half.header.sourceFiles(isHost()
                                    ? parseDepfile(readFile(depfile_))
                                    : filesOfDeviceHalf(session_, request_, arch(), depfile_)) +
        installation_.deviceLibraries;
    if (request_.emit != Emit::Object || half.backEnd.refusal) return compiled;

    compiled.provenance = provenanceOf(compiled.dependencies);
    if (!request_.wasOffered && isWorthSkipping_ && isSkipped(half)) return {.isSkipped = true};
    return compiled;
  }

 private:
  bool isHost() const { return request_.part == Part::Host; }
  bool runsHere() const { return session_.executor->sends() == Executor::Sends::Nothing; }
  const std::string& arch() const { return request_.archs.front(); }

  bool needsSeal(const HalfJob& half) const {
    const Plugin& plugin = half.backEnd.plugin;
    return plugin.mode == PluginMode::Object && !plugin.path.empty() &&
           request_.emit == Emit::Object;
  }

  // Bitcode holds its source's path.
  Provenance provenanceOf(Strings files) const {
    Provenance provenance{.files = std::move(files), .holdsPaths = request_.lto};
    addFrontEnd(provenance, frontEnd());
    provenance.search.add(
        flags_.only({Role::IncludeDirectory, Role::ForcedInclude, Role::Macro}).argv());
    return provenance;
  }

  // It still needs an action, an input and an output.
  Strings sharedCommand(const Flags& flags) const {
    return isHost() ? hostCommand(session_.toolchain(), request_.archs, flags)
                    : deviceCommand(session_.toolchain(), arch(), flags);
  }

  Strings withAction(const Flags& flags) const {
    return sharedCommand(flags) + (isHost() ? Strings{"-c"} : actionFlags(request_));
  }

  // For an empty source, and without the flags that differ from source to source.
  const Strings& frontEnd() const {
    if (frontEnd_.empty())
      frontEnd_ = probeFrontEnd(session_, std::bind_front(&UnitHalf::withAction, this), flags_);
    return frontEnd_;
  }

  Strings command() const {
    Strings argv = withAction(flags_) + Strings{"-cuid=" + request_.unitId, request_.source};
    if (session_.color) argv.insert(argv.begin() + 1, "-fcolor-diagnostics");
    // clang 19's driver drops -cuid from a host-only compile, and later ones override the front
    // end's.
    if (isHost()) append(argv, {"-Xclang", "-cuid=" + request_.unitId});
    if (isHost() || installation_.writesDeviceDepfile)
      append(argv, {"-MD", "-MF", depfile_});
    else if (runsHere())
      append(argv, frontEndDepfileFlags(depfile_));
    if (!flags_.has(Role::SideFile)) return argv + Strings{"-o", request_.output};
    // The driver derives the names of side files from -o. So it is asked what it would run for the
    // destination, and only the front end's own output is changed.
    argv = frontEndCommand(argv + Strings{"-o", request_.destination},
                           "write " + request_.destination);
    setValue(argv, "-o", request_.output);
    return argv;
  }

  std::optional<Refusal> refusal(const Plugin& plugin) const {
    if (session_.dryRun || request_.emit != Emit::Object)
      return Refusal(Reason::OtherAction, "it writes no object");
    for (const Flag& flag : flags_.only({Role::SideFile}))
      return Refusal(Reason::SideFile, "{} writes a further file", flag.argv.front());
    if (!runsHere() && plugin.mode != PluginMode::Object)
      return Refusal(Reason::OtherLauncher, "its launcher is given a module without pieces whole");
    return session_.refusalToSplit();
  }

  bool isSkipped(const HalfJob& half) const {
    const std::optional<FrontEndHabits> habits =
        habitsOf(frontEnd(), contains(frontEnd(), "-emit-obj"));
    if (!request_.skips || !habits || half.backEnd.refusal || !runsHere()) return false;
    const std::string text = temp_.file("unit.ii");
    // The front end takes one action from the driver, and only one more.
    Strings argv = half.argv + Strings{"-Xclang", "-dD"};
    if (!contains(argv, "-emit-obj")) append(argv, {"-Xclang", "-E"});
    replaceArgument(argv, "-emit-obj", {"-E"});
    setValue(argv, "-o", text);
    const Outcome outcome = session_.execute({.command = {argv}, .label = {"preprocessor"}});
    if (outcome.status != 0 || !outcome.output.empty()) return false;
    Preprocessed preprocessed{{MappedFile(text).bytes()},
                              *habits,
                              parseDepfile(readFile(depfile_)),
                              provenanceOf({}).search};
    if (needsSeal(half)) preprocessed.reseal = sealBytes;
    return request_.skips(preprocessed);
  }

  Compiled generate(HalfJob& half) {
    const Plugin plugin = pluginOf(session_, request_);
    half.isHeavy = !flags_.has(Role::SideFile);
    half.backEnd = {.plugin = plugin, .refusal = refusal(plugin)};
    if (half.backEnd.refusal) return {compileHalf(session_, half)};
    half.backEnd = backEndOf(session_, frontEnd(), plugin, absolutePath(request_.source));
    if (request_.wasOffered && isSkipped(half)) return {.isSkipped = true};
    if (request_.precompile && runsHere() && !session_.hasFarm() && !session_.workDir.empty() &&
        !plugin.path.empty() && !(isHost() && half.backEnd.refusal))
      half.header =
          precompiledHeaderFor(session_, {request_.source, request_.flags, sharedCommand(flags_),
                                          deviceCommand(session_.toolchain(), arch(), flags_)});
    const Generated generated = compileHalf(session_, half);
    isWorthSkipping_ =
        half.header.files.size() < 2 || generated.frontEndMicroseconds >= kSlowFrontEnd;
    return {generated};
  }

  const Session& session_;
  const CompileRequest& request_;
  Installation installation_;
  std::string warnings_;  // The driver's.
  Flags flags_;
  mutable Strings frontEnd_;
  bool isWorthSkipping_ = false;
  TempDir temp_{session_.keepTemps};
  std::string depfile_ = temp_.file("unit.d");
};

Strings objectArguments(const Session& session, const CompileRequest& request) {
  Strings argv = targetArguments(request.archs, request.flags);
  append(argv, {"-cuid=" + request.unitId, request.relocatable ? "-fgpu-rdc" : "-fno-gpu-rdc"});
  // Only the old driver's objects suit every stock link, and fatlink's.
  if (request.relocatable) argv.emplace_back("--no-offload-new-driver");
  if (request.compression == Compression::All && !request.relocatable)
    argv.emplace_back("--offload-compress");
  if (session.color) argv.insert(argv.begin(), "-fcolor-diagnostics");
  if (request.emit == Emit::Ir) argv.emplace_back("-emit-llvm");
  if (request.emit != Emit::Object)
    append(argv, {"-S", "--offload-device-only", "--no-gpu-bundle-output", "-Qunused-arguments"});
  return argv;
}

// The driver's own depfile covers one half only, so it lacks a header that just one architecture
// includes. Each device half's front end is asked for a depfile of its own.
Compiled compileObject(const Session& session, const CompileRequest& request) {
  const TempDir temp(session.keepTemps);
  const auto depfileFor = [&](size_t arch) { return temp.file(format("{}.d", arch)); };
  Strings argv = objectArguments(session, request);
  if (request.emit == Emit::Object) {
    append(argv, {"-c", "-MD", "-MF", temp.file("host.d")});
    for (size_t i = 0;
         session.executor->sends() == Executor::Sends::Nothing && i < request.archs.size(); ++i)
      append(argv, {"-Xarch_" + request.archs[i],
                    format("-Wp,-dependency-file,{},-MT,o,-sys-header-deps", depfileFor(i))});
  }
  Compiled compiled = compileAsCommand(splitCompile, session, request, clangFlagTable(),
                                       argv + Strings{request.source, "-o", request.output});
  if (compiled.isSkipped) return compiled;
  for (const char* text :
       {"undefined hidden symbol", "undefined protected symbol", "undefined symbol"})
    compiled.needsOtherFile |= compiled.status != 0 && !request.relocatable &&
                               compiled.output.find(text) != std::string::npos;
  if (compiled.status != 0 || session.dryRun) return compiled;
  if (isFile(temp.file("host.d")))
    compiled.dependencies = parseDepfile(readFile(temp.file("host.d")));
  for (size_t i = 0; i < request.archs.size(); ++i)
    append(compiled.dependencies,
           filesOfDeviceHalf(session, request, request.archs[i], depfileFor(i)));
  append(compiled.dependencies, request.flags.namedFiles());
  return compiled;
}

}  // namespace

Compiled splitCompile(const Session& session, const CompileRequest& request) {
  if (request.part == Part::Command) return compileCommand(session, request);
  return request.part == Part::Object ? compileObject(session, request)
                                      : UnitHalf(session, request).compile();
}

}  // namespace fatlink::amdgpu
