// Compiles do not know each other, so they agree through the store. Each leaves a claim on every
// preamble that it could use, and takes the longest that another source has claimed too. If that
// one is refused, it tries the leading <...> includes, and then the empty preamble.
//
// The empty preamble stands for the headers that clang includes by itself. Every other is chained
// onto it, and it alone has its templates instantiated: that halves a small kernel's front end, but
// in the user's headers it would hide overloads that a source declares later. A host half does
// without, because clang would then emit the members of std::string in another order.
//
// A preamble passes three checks. The survey allows only the pragmas and declarations whose state
// is known to survive. The probe, compiled after the preamble both ways, must give the same IR and
// no diagnostic. Last, compileHalf() rejects a compile that had anything to say or may have lost an
// error.
#include "amdgpu/compile/precompiled_header.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <unordered_set>

#include "amdgpu/compile/clang.h"
#include "amdgpu/compile/preamble.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kVirtualPrefix = "fatlink-preamble-";
constexpr std::string_view kQuiet = "#pragma clang diagnostic ignored \"-Weverything\"\n";

// Shows the parser's hidden state in its IR: the numbering of unnamed types and lambdas, packing,
// visibility, sections, attributes and floating-point modes.
constexpr std::string_view kProbe = R"(
struct fatlink_layout { char first; long long second; int bits : 3; char last; };
enum { fatlink_unnamed };
static auto fatlink_lambda = [] {};
template <class fatlink_type> __attribute__((host, device)) int fatlink_name() { return 1; }
int fatlink_data = sizeof(fatlink_layout) + __COUNTER__, fatlink_zero;
extern const int fatlink_constant = 1;
__attribute__((device)) int fatlink_device_data = sizeof(fatlink_layout) + __COUNTER__;
__attribute__((device)) int fatlink_device_zero;
__attribute__((host, device)) float fatlink_function(float fatlink_a, float fatlink_b) {
  return fatlink_a * fatlink_b + fatlink_a / 3 + fatlink_name<decltype(fatlink_unnamed)>() +
         fatlink_name<decltype(fatlink_lambda)>();
}
)";

// Shows whether a push_macro of {0} is still open. It may break any code after it.
constexpr std::string_view kMacroProbe = R"(
#undef {0}
#define {0} fatlink_not_pushed
#pragma pop_macro("{0}")
#define fatlink_quote(...) #__VA_ARGS__
#define fatlink_expand(...) fatlink_quote(__VA_ARGS__)
__attribute__((device)) char fatlink_pushed_{0}[] = fatlink_expand({0});
)";

// A precompiled header emits the definitions in an `extern "C"` block in the order of their names,
// unless later declarations hide them (clang 19 to 23). These two are in every HIP source.
constexpr std::string_view kKeepStubOrder = R"(
#ifdef __CLANG_HIP_RUNTIME_WRAPPER_H__
__attribute__((device)) void __cxa_pure_virtual();
__attribute__((device)) void __cxa_deleted_virtual();
#endif
)";

// With modules on, as in C++20, clang merges the declarations that it reads from a precompiled
// header, and takes a __host__ and a __device__ overload for one (ASTContext::isSameEntity).
constexpr const char* kNoModules = "-fno-cxx-modules";

// The built-ins through which a program can learn the name of the file that a declaration is in.
const Strings kFileNameBuiltins = split(
    "__PRETTY_FUNCTION__ __builtin_FILE __builtin_source_location __builtin_dump_struct", " ");

// A preamble, and how its half is compiled.
struct Candidate {
  const Session& session;
  const PrecompileRequest& request;
  Preamble preamble;

  Half half() const { return request.command == request.deviceCommand ? Half::Device : Half::Host; }

  // Beside the sources, so that quoted includes are found as from them. It is never on disk, so a
  // precompiled header must carry its text.
  std::string virtualSource(std::string_view role = "") const {
    if (preamble.directives.empty()) return format("./{}implicit{}.hip", kVirtualPrefix, role);
    return format("{}/{}shared{}.hip", directoryOf(request.source), kVirtualPrefix, role);
  }

  // `earlier` names the stored files that this one is made from.
  Action action(const std::string& output, const Strings& earlier = {}) const {
    return {
        .command = {request.command + Strings{virtualSource()} + earlier, {}, absolutePath(".")},
        .tool = session.toolchain().fingerprint,
        .outputs = {output},
        .cutOff = CutOff::FilesRead,
        .digest = hashOfBytes(preamble.directives)};
  }

  // Whether another source has claimed it. That source may then use it too.
  bool claim() const {
    const Strings subject =
        request.command + Strings{session.toolchain().fingerprint, absolutePath("."),
                                  virtualSource(), preamble.directives};
    Strings all = session.cache->hint(Hint::HeaderClaims, subject).value_or(Strings());
    if (all.size() > 1 || contains(all, request.source)) return all.size() > 1;
    all.push_back(request.source);
    session.cache->setHint(Hint::HeaderClaims, subject, all);
    return all.size() > 1;
  }
};

// Runs clang's front end on text that stands in a virtual source.
class PreambleCompiler {
 public:
  explicit PreambleCompiler(const Candidate& candidate)
      : candidate_(candidate),
        temp_(candidate.session.keepTemps),
        argv_(candidate.request.command) {
    if (argv_.at(1) != "-cc1")
      argv_ = frontEndCommand(argv_ + Strings{"-cuid=preamble", "-c", "/dev/null"},
                              "precompile the includes of " + candidate.request.source);
    argv_.pop_back();
    std::erase(argv_, "-fcolor-diagnostics");
  }

  const Strings& argv() const { return argv_; }

  // Compiles the preamble followed by `tail`. The outcome holds what the action wrote, if it
  // printed nothing else, and a failure otherwise.
  Outcome run(const Strings& action, std::string_view tail = "", std::string_view role = "") const {
    const std::string source = candidate_.virtualSource(role);
    writeFile(temp_.file("text"), candidate_.preamble.directives + std::string(tail));
    const std::string output = temp_.file(hashOf(action));
    writeFile(output, "");
    Command command{argv_};
    append(command.argv, action);
    append(command.argv,
           {"-dependency-file", temp_.file("d"), "-MT", "output", "-sys-header-deps", "-remap-file",
            format("{};{}", source, temp_.file("text")), "-o", output, source});
    Outcome outcome =
        candidate_.session.execute({.command = command, .label = {"precompiled header"}});
    if (contains(action, "-ast-dump")) return outcome;  // It ignores -o.
    if (outcome.status != 0 || !outcome.output.empty()) return {1, ""};
    return {0, readFile(output)};
  }

  // The files that the last run read. clang lists none if an include is missing, and the source
  // then stands for them, so that its next edit brings another attempt.
  Strings filesRead(const PrecompiledHeader& base) const {
    if (!isFile(temp_.file("d"))) return {candidate_.request.source};
    Strings files = base.sourceFiles(parseDepfile(readFile(temp_.file("d"))));
    std::erase(files, temp_.file("text"));
    return files;
  }

 private:
  const Candidate& candidate_;
  TempDir temp_;
  Strings argv_;
};

// Kept in the store as one line for each member.
struct Survey {
  std::string refusal;
  bool hasUserCode = false;
  bool renamesFiles = false;  // A precompiled header makes the names of its files absolute.
  Strings wrongSideNames;

  std::string text() const {
    return format("{}\n{:d}\n{:d}\n{}\n", refusal, hasUserCode, renamesFiles,
                  join(wrongSideNames, " "));
  }

  static Survey parse(std::string_view text) {
    const Strings lines = trimmedLines(text);
    return {lines.at(0), lines.at(1) == "1", lines.at(2) == "1",
            lines.size() > 3 ? split(lines[3], " ") : Strings()};
  }
};

bool keepsName(const std::string& file) {
  return file.starts_with('/') && file.find("/./") == std::string::npos &&
         file.find("//") == std::string::npos;
}

// Whether the object could hold the name of a header.
bool recordsFileNames(const Strings& frontEnd, std::string_view preprocessed) {
  const auto instruments = [](const std::string& flag) {
    return flag.starts_with("-debug-info-kind") || flag.starts_with("-fsanitize") ||
           flag.starts_with("-fprofile-instr");
  };
  const auto isUsed = [&](const std::string& name) { return expandsTo(preprocessed, name); };
  return std::ranges::any_of(frontEnd, instruments) ||
         std::ranges::any_of(kFileNameBuiltins, isUsed);
}

Strings flagsToInclude(const std::string& file, size_t bytes) {
  return {kNoModules, "-include-pch", file, format("-preamble-bytes={},1", bytes)};
}

// Spares an action the parsing of the headers that `base` holds, if there is one.
Strings onTopOf(const PrecompiledHeader& base, Strings action) {
  if (!base.files.empty()) append(action, flagsToInclude(base.files.back(), 0));
  return action;
}

Survey surveyPreamble(const Candidate& candidate, const PrecompiledHeader& base, Strings& files) {
  const PreambleCompiler compiler(candidate);
  const Outcome preprocessed = compiler.run({"-E"});
  files = compiler.filesRead({});
  const auto isUsers = [](const std::string& name) { return !name.starts_with("__clang_"); };
  const bool forcesInclude = std::ranges::any_of(valuesOf(compiler.argv(), "-include"), isUsers);
  Survey survey;
  survey.hasUserCode = forcesInclude || !candidate.preamble.directives.empty();
  survey.renamesFiles = !std::ranges::all_of(files, keepsName);
  if (preprocessed.status != 0)
    survey.refusal = "they have diagnostics";
  else if (expandsTo(preprocessed.output, kVirtualPrefix))
    survey.refusal = "they use the name of the source";
  else if (survey.renamesFiles && recordsFileNames(compiler.argv(), preprocessed.output))
    survey.refusal = "the object could record their relative paths";
  else if (survey.hasUserCode)
    survey.refusal = judgePragmas(preprocessed.output, files);
  if (!survey.refusal.empty() || !survey.hasUserCode) return survey;

  // The dump leaves out what a precompiled header holds, which must not be the user's code.
  const Strings toDump = onTopOf(forcesInclude ? PrecompiledHeader() : base, {"-w", "-ast-dump"});
  DeclarationSurvey declarations =
      surveyDeclarations(compiler.run(toDump).output, candidate.half());
  survey.refusal = std::move(declarations.refusal);
  survey.wrongSideNames = std::move(declarations.wrongSideNames);
  return survey;
}

// What a precompiled header holds after the preamble. Where it renames files, any later use of
// those built-ins becomes an error, so that such a source is compiled without it. Poison alone
// would spare the macros that are already defined, such as assert.
std::string headerTail(const Survey& survey, bool isBase) {
  std::string text = format("#pragma clang diagnostic push\n{}", kQuiet);
  if (isBase) text += kKeepStubOrder;
  for (const std::string& name : survey.renamesFiles ? kFileNameBuiltins : Strings())
    text += format("#define {0} _Pragma(\"GCC error \\\"\\\"\")\n#pragma GCC poison {0}\n", name);
  return text + "#pragma clang diagnostic pop\n";
}

// Leaves out the source offsets of inline assembly, which only its diagnostics use, and the format
// string of HIP's assert, whose place among the variables the plugin fixes.
std::vector<llvm::StringRef> comparableLines(llvm::StringRef ir) {
  std::vector<llvm::StringRef> lines;
  for (const llvm::StringRef line : llvm::split(ir, '\n'))
    if (!(line.starts_with("!") && line.contains(" = !{i64 ")) &&
        !line.starts_with("@__const.__assert_fail.fmt "))
      lines.push_back(line);
  return lines;
}

// Writes the precompiled header to `output`, and returns "" if the probe agrees with it.
std::string buildAndProbe(const Candidate& candidate, const Survey& survey, const Strings& files,
                          const PrecompiledHeader& base, const std::string& output) {
  const PreambleCompiler compiler(candidate);
  std::string probe = format("{}{}", kQuiet, kProbe);
  if (survey.hasUserCode)
    for (const std::string& name : pushedMacros(files)) probe += format(kMacroProbe, name);
  Strings toIr{"-emit-llvm", "-disable-llvm-passes"};
  const Outcome plain = compiler.run(onTopOf(base, toIr), probe, "-probe");
  if (plain.status != 0) return "they have diagnostics";
  // A precompiled header's using-declarations never reach the debug information.
  if (plain.output.find("emissionKind: FullDebug") != std::string::npos)
    return "full debug information would differ";

  // The store compares the files' contents, so their times must not matter to clang.
  Strings toHeader =
      onTopOf(base, {"-emit-pch", kNoModules, "-fmodules-embed-all-files", "-fno-pch-timestamp"});
  if (!survey.hasUserCode && candidate.half() == Half::Device)
    toHeader.emplace_back("-fpch-instantiate-templates");
  const Outcome header = compiler.run(toHeader, headerTail(survey, base.files.empty()));
  if (header.status != 0) return "the compiler cannot precompile them";
  writeFile(output, header.output);

  append(toIr, flagsToInclude(output, candidate.preamble.directives.size()));
  const Outcome shortcut = compiler.run(toIr, probe, "-probe");
  const bool agrees =
      shortcut.status == 0 && comparableLines(shortcut.output) == comparableLines(plain.output);
  return agrees ? "" : "a probe compiles differently after them";
}

// Nothing if the preamble is refused. The store then keeps the reason in the header's place.
std::optional<PrecompiledHeader> precompile(const Candidate& candidate,
                                            const PrecompiledHeader& base) {
  const IncludePath includePath(candidate.session.toolchain(), candidate.request.flags,
                                {candidate.virtualSource()});
  const auto makeSurvey = [&](const std::string& output) {
    Strings files;
    writeFile(output, surveyPreamble(candidate, base, files).text());
    return files;
  };
  const StoredFile surveyed =
      candidate.session.cache->file(candidate.action("survey"), makeSurvey, includePath);
  const Survey survey = Survey::parse(surveyed.bytes);

  const auto makeHeader = [&](const std::string& output) {
    std::string refusal = survey.refusal;
    if (refusal.empty()) refusal = buildAndProbe(candidate, survey, surveyed.inputs, base, output);
    if (!refusal.empty()) writeFile(output, refusal);
    return surveyed.inputs;
  };
  const StoredFile stored = candidate.session.cache->file(
      candidate.action("header", base.files + Strings{surveyed.path}), makeHeader, includePath);
  if (!stored.bytes.starts_with("CPCH")) {
    if (candidate.session.verbose)
      std::fputs(format("fatlink: note: not precompiling the includes of {}: {}\n",
                        candidate.request.source, std::string_view(stored.bytes))
                     .c_str(),
                 stderr);
    return std::nullopt;
  }

  PrecompiledHeader header{flagsToInclude(stored.path, candidate.preamble.bytes), stored.inputs,
                           base.files, survey.wrongSideNames, candidate.half()};
  header.files.push_back(stored.path);
  return header;
}

// A precompiled header forgets which device variables its host code names, and both halves then
// take a static one for one that the host never sets. Only the device half's probe shows that.
std::optional<PrecompiledHeader> precompileHalf(const Session& session,
                                                const PrecompileRequest& request,
                                                const Preamble& preamble) {
  const std::optional<PrecompiledHeader> base = precompile({session, request, {}}, {});
  if (!base) return std::nullopt;
  if (request.command != request.deviceCommand) {
    PrecompileRequest device = request;
    device.command = request.deviceCommand;
    if (!precompileHalf(session, device, preamble)) return std::nullopt;
  }
  return preamble.directives.empty() ? base : precompile({session, request, preamble}, *base);
}

}  // namespace

PrecompiledHeader precompiledHeaderFor(const Session& session, const PrecompileRequest& request) {
  std::vector<Preamble> shared = preamblesOf(MappedFile(request.source).bytes());
  shared.insert(shared.begin(), Preamble());
  std::erase_if(shared, [&](const Preamble& preamble) {
    return !Candidate{session, request, preamble}.claim();
  });
  const auto hasOwnHeader = [](const Preamble& preamble) {
    return preamble.directives.find('"') != std::string::npos;
  };
  while (!shared.empty()) {
    if (const auto header = precompileHalf(session, request, shared.back())) return *header;
    if (hasOwnHeader(shared.back()))
      std::erase_if(shared, hasOwnHeader);
    else
      shared.resize(shared.size() > 1 ? 1 : 0);
  }
  return {};
}

PrecompiledHeader precompileBuiltInHeaders(const Session& session,
                                           const PrecompileRequest& request) {
  return precompile({session, request, {}}, {}).value_or(PrecompiledHeader());
}

// A run with a message does not count, so the first error ends it. The launcher does without
// -Werror, so that the code generator's warnings are stored and the repeat costs only a front end.
Strings PrecompiledHeader::flagsFor(const Strings& command) const {
  if (command.at(1) == "-cc1") return Strings{"-Wfatal-errors"} + flags;
  Strings all{"-Werror", "-Wfatal-errors"};
  for (const std::string& flag : flags) append(all, {"-Xclang", flag});
  return all;
}

Strings PrecompiledHeader::sourceFiles(Strings listed) const {
  append(listed, dependencies);
  std::unordered_set<std::string> seen(files.begin(), files.end());
  std::erase_if(listed, [&](const std::string& file) {
    return fileName(file).starts_with(kVirtualPrefix) || !seen.insert(file).second;
  });
  return listed;
}

}  // namespace fatlink::amdgpu
