// An uploaded program runs under this machine's dynamic loader, with each of its libraries
// preloaded. A search path would not do: the program's own RPATH comes first, and may lead to
// another version on the worker.
#include "action/packing.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>

#include "elf/reader.h"
#include "store/grpc_settings.h"
#include "support/argv.h"
#include "support/installation.h"

namespace fatlink {
namespace {

struct Loading {
  std::string loader;  // Empty for a static program.
  Strings libraries;
};

// A library that the user merely preloads here is none of them.
Loading traceLoading(const std::string& program, const Strings& plugins, const Strings& variables) {
  const Bytes bytes = MappedFile(program).bytes();
  if (elfHeaderOf(bytes).type == 0) fail("{} is a script", program);
  const ElfFile file = readElf(program, bytes, ElfDepth::Sections);
  const Section* interpreter = file.findSection(".interp");
  if (interpreter == nullptr) return {};
  Loading loading{llvm::StringRef(interpreter->bytes).rtrim('\0').str()};
  loading.libraries =
      librariesLoadedBy({{program}, variables + Strings{"LD_PRELOAD=" + join(plugins, ":")}});
  const std::string loader = realPath(loading.loader);
  std::erase_if(loading.libraries,
                [&](const std::string& path) { return realPath(path) == loader; });
  return loading;
}

Loading loadingOf(const std::string& program, const Strings& plugins, const Strings& variables) {
  static std::mutex mutex;
  static std::map<Strings, Loading> known;
  const std::scoped_lock lock(mutex);
  const Strings key = Strings{program} + plugins + variables;
  if (!known.contains(key)) known[key] = traceLoading(program, plugins, variables);
  return known[key];
}

class Packer {
 public:
  Packer(const Session& session, Action action)
      : session_(session),
        workersHaveTools_(GrpcSettings::of(kRemoteExecutor).workersHaveTools),
        parcel_{std::move(action)} {}

  FarmRequest pack(const Strings& looseFiles) && {
    addTools();
    for (const std::string& path : looseFiles) {
      parcel_.looseInputs.push_back(format("files/{}", parcel_.looseInputs.size()));
      files_[parcel_.looseInputs.back()] = absolutePath(path);
    }
    FarmRequest request = requestFor(parcel_);
    request.files.merge(files_);
    return request;
  }

 private:
  // A file keeps its name, by which some programs know what to do, and nothing of its directory.
  std::string upload(const std::string& path) {
    const size_t number =
        directories_.try_emplace(directoryOf(path), directories_.size()).first->second;
    const std::string name = format("tools/{}/{}", number, fileName(path));
    files_[name] = absolutePath(path);
    return std::string(kWorkerDirectory) + name;
  }

  void expectOnWorker(const std::string& path) {
    parcel_.installed[path] = session_.cache->identityOf(path);
  }

  Command commandFor(const std::string& name, const Strings& plugins) {
    const std::string program = absolutePath(findProgram(name).value_or(name));
    const Strings& variables = parcel_.action.toolPaths.environment;
    const Loading loading = loadingOf(
        program, plugins, session_.toolchain().asTool({{program}, variables}).environment);
    if (workersHaveTools_) {
      expectOnWorker(program);
      return {{program}, variables};
    }
    if (loading.loader.empty()) return {{upload(program)}};
    Strings libraries;
    for (const std::string& library : loading.libraries) libraries.push_back(upload(library));
    return {{upload(loading.loader), upload(program)}, {"LD_PRELOAD=" + join(libraries, ":")}};
  }

  void addTools() {
    Action& action = parcel_.action;
    const Strings& ownFiles = session_.toolchain().ownFiles;
    Strings plugins = action.toolFiles;
    std::erase_if(plugins, [](const std::string& file) {
      return elfHeaderOf(MappedFile(file).bytes()).type != llvm::ELF::ET_DYN;
    });
    for (Strings* argv : {&action.command.argv, &action.then}) {
      if (argv->empty()) continue;
      const std::string name = std::exchange(argv->front(), fileName(argv->front()));
      parcel_.programs[argv->front()] = commandFor(name, plugins);
      append(*argv, action.toolPaths.argv);
    }
    for (const std::string& file : workersHaveTools_ ? ownFiles : Strings()) expectOnWorker(file);
    for (const std::string& file : action.toolFiles)
      if (!workersHaveTools_ || !contains(ownFiles, file)) move(file, upload(file));
    action.toolPaths = {};
  }

  // An argument names a tool's file, and a variable names its directory.
  void move(const std::string& file, const std::string& there) {
    Action& action = parcel_.action;
    for (Strings* argv : {&action.command.argv, &action.then})
      for (std::string& word : *argv)
        if (word == file || word.ends_with("=" + file)) word = replaceAll(word, file, there);
    for (const std::string& variable : action.toolPaths.environment)
      if (const auto [name, value] = llvm::StringRef(variable).split('=');
          isFile(format("{}/{}", value.str(), fileName(file))))
        action.command.environment.push_back(format("{}={}", name.str(), directoryOf(there)));
  }

  const Session& session_;
  bool workersHaveTools_;
  Parcel parcel_;
  std::map<std::string, std::string> files_;
  std::map<std::string, size_t> directories_;
};

}  // namespace

FarmRequest requestFor(const Parcel& parcel) {
  FarmRequest request{.files = {{"runner/fatlink", executablePath()}}, .parcel = parcel.pack()};
  if (request.parcel.empty()) fail("a step's input is too large");
  const Loading loading = loadingOf(executablePath(), {}, {});
  for (const std::string& library : loading.libraries)
    request.files["runner/" + fileName(library)] = absolutePath(library);
  if (!loading.loader.empty()) {
    request.files["runner/loader"] = loading.loader;
    request.argv = {"./runner/loader", "--library-path", "runner"};
  }
  append(request.argv, {"./runner/fatlink", std::string(kRunParcel)});
  return request;
}

FarmRequest requestFor(const Session& session, Action action, const Strings& looseFiles) {
  return Packer(session, std::move(action)).pack(looseFiles);
}

}  // namespace fatlink
