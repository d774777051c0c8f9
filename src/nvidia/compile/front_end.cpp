// An edit is cut off at the first step whose input it leaves unchanged. Two things make that early.
//
// A front end reads *stable lines*: the preprocessed source with each line numbered by its text, so
// that a new comment changes nothing. Its messages and its C++ output get the real lines back.
//
// cicc is a front end and an optimiser in one program. Where the optimiser takes most of its time,
// fatlink first runs the front end alone, and looks for PTX under the digest of that IR. A clean
// build does not pay for this: it leaves its input as a hint, and the first edit makes the IR of
// it.
#include "nvidia/compile/front_end.h"

#include "nvidia/compile/line_markers.h"
#include "nvidia/ptx.h"
#include "support/argv.h"

namespace fatlink::nvidia {
namespace {

// A look at the front end's output costs a second front end if it misses. That pays only if the
// front end is at most this part of cicc's time.
constexpr double kMaxFrontEndShare = 0.5;

constexpr std::string_view kFrontEndAlone = "cicc's front end";

bool hasAnyOf(const Command& step, std::string_view flags) {
  return std::ranges::any_of(split(flags, " "),
                             [&](const std::string& flag) { return contains(step.argv, flag); });
}

Bytes& sourceOf(Action& action) {
  return std::ranges::find_if(action.inputs,
                              [](const Input& input) { return input.name.ends_with(".ii"); })
      ->contents;
}

// What a front end is given, and how its code gets the real lines back.
struct FrontEndInput {
  Action action;
  std::optional<StableLines> lines;

  std::string restoreCode(const std::string& code) const {
    return lines ? lines->restoreCode(code) : code;
  }
};

// The action's source points into the lines, so the two stay where they are made.
std::shared_ptr<FrontEndInput> inputOf(const Workspace& workspace, const Command& step,
                                       bool needsPositions) {
  auto input = std::make_shared<FrontEndInput>(FrontEndInput{actionOf(workspace, step)});
  auto& [action, lines] = *input;
  if (stopsAtStubs(step)) action.label.name = kFrontEndAlone;
  Strings& argv = action.command.argv;
  if (!needsPositions)
    lines = StableLines::of(sourceOf(action), workspace.session.toolchain().includePath);
  if (lines) {
    sourceOf(action) = {lines->text(), nullptr};
    setValue(argv, "--orig_src_file_name", fileName(valuesOf(argv, "--orig_src_file_name").at(0)));
  }
  if (needsPositions && (keepsDirectory(step) || hasRelativeFile(sourceOf(action))))
    action.command.directory = absolutePath(".");
  if (!needsPositions && !contains(argv, "--gen_module_id_file"))
    setValue(argv, "--orig_src_path_name", "fatlink");
  return input;
}

void expectWhole(bool isWhole, std::string_view tool) {
  if (!isWhole) throw Refusal(Reason::ToolFailed, "what {} wrote is cut short", tool);
}

// `codeFlag` names the C++ file that the step writes.
Result runFrontEnd(const Workspace& workspace, const Command& step, const FrontEndInput& input,
                   std::string_view codeFlag, const std::function<Result()>& run) {
  Result result = workspace.session.run(input.action, run);
  // Errors come from nvcc's own command, which also gets its chance if a shortcut is at fault.
  if (result.status > 0) {
    result = runAsItIs(workspace, step);
    if (result.status == 0)
      workspace.session.tally().note(
          Refusal(Reason::ToolFailed, "{} failed on stable lines", result.tool));
    return result;
  }
  if (result.status == 0 && input.lines) {
    std::string& code = result.outputs[outputAfter(input.action, codeFlag)];
    code = input.restoreCode(code);
    result.output = input.lines->restoreMessages(result.output);
  }
  return deliver(workspace, input.action, std::move(result));
}

// The front end alone, which writes the IR for LTO in the place of the PTX, and the stubs. It takes
// a run of its own: with -olto, which would write the IR on the way, cicc 13.0 makes other PTX.
std::optional<Result> runToIr(const Session& session, Action cicc) {
  sourceOf(cicc) = withRoundLines(sourceOf(cicc));
  cicc.command.argv.emplace_back("-lto");
  cicc.label.name = kFrontEndAlone;
  cicc.command.directory = "/";  // The IR names it.
  Result result = session.execute(cicc);
  if (result.status != 0 || result.outputs[outputAfter(cicc, "-o")].empty()) return std::nullopt;
  return result;
}

std::string irDigestOf(const Action& cicc, const Result& ir) {
  return hashOfBytes(ir.outputs[outputAfter(cicc, "-o")]);
}

Action optimiserOf(const Action& cicc, const Result& ir) {
  return cicc.under(CutOff::FrontEndIr, irDigestOf(cicc, ir), {"ptx"});
}

// runToIr() gives local variables other names, so it cannot vouch for PTX that holds one.
void storeUnderIrDigest(const Session& session, const Action& cicc, const Result& ir,
                        const Result& whole) {
  const std::string& ptx = whole.outputs[outputAfter(cicc, "-o")];
  if (!whole.output.starts_with(ir.output) || ptx.find("__cuda_local_var_") != std::string::npos)
    return;
  const uint64_t cpu = whole.cpuMicroseconds - std::min(whole.cpuMicroseconds, ir.cpuMicroseconds);
  session.cache->put(optimiserOf(cicc, ir),
                     {{0, whole.output.substr(ir.output.size()), "", cpu}, {ptx}});
}

// The hint only says which action to ask for. The PTX is that action's own result.
void storeFirstRunUnderIrDigest(const Session& session, Action cicc, const Strings& subject) {
  const std::optional<Strings> inputs = session.cache->hint(Hint::FirstInput, subject);
  if (!inputs || inputs->size() != cicc.inputs.size()) return;
  for (size_t i = 0; i < inputs->size(); ++i) cicc.inputs[i].contents = {(*inputs)[i], nullptr};
  if (const std::optional<Result> whole = session.cache->peek(cicc))
    if (const std::optional<Result> ir = runToIr(session, cicc))
      storeUnderIrDigest(session, cicc, *ir, *whole);
  session.cache->setHint(Hint::FirstInput, subject, {});
}

Result optimiseUnlessKnown(const Session& session, const Action& cicc) {
  const Strings subject = Strings{cicc.tool, cicc.command.directory} + cicc.command.argv;
  const size_t ptx = outputAfter(cicc, "-o");
  std::optional<Result> ir;
  if (session.cache->hint(Hint::FrontEndIsQuick, subject) == Strings{"yes"})
    ir = runToIr(session, cicc);
  if (ir) {
    const Action optimiser = optimiserOf(cicc, *ir);
    std::optional<Result> known = session.cache->find(optimiser);
    if (!known) {
      storeFirstRunUnderIrDigest(session, cicc, subject);
      known = session.cache->find(optimiser);
    }
    if (known) {
      ir->append(*known);
      ir->outputs[ptx] = std::move(known->outputs.front());
      ir->isReused = true;
      return *ir;
    }
  }

  Result whole = session.execute(cicc);
  if (whole.status != 0) return whole;
  // Some flag asked for line information after all. Failing leads to a run on the real lines.
  if (!keepsPositions(cicc.command) && whole.outputs[ptx].find(kFileDirective) != std::string::npos)
    return {{1}};
  // The front end closes this file as it finishes.
  const bool pays = whole.writtenAt[outputAfter(cicc, "--gen_c_file_name")] < kMaxFrontEndShare;
  session.cache->setHint(Hint::FrontEndIsQuick, subject, {pays ? "yes" : "no"});
  if (pays && ir) storeUnderIrDigest(session, cicc, *ir, whole);
  if (pays && !ir) {
    Strings inputs;
    for (const Input& input : cicc.inputs) inputs.emplace_back(input.contents);
    session.cache->setHint(Hint::FirstInput, subject, inputs);
  }
  return whole;
}

}  // namespace

// cudafe++ ends its code by including the stubs.
Result runCudafe(const Workspace& workspace, const Command& step) {
  constexpr std::string_view kCodeFlag = "--gen_c_file_name";
  if (workspace.refusal) return runAsItIs(workspace, step);
  const std::string positions = hashOfBytes(MappedFile(step.argv.back()).bytes());
  const std::shared_ptr<const FrontEndInput> input = inputOf(workspace, step, false);
  const auto code = std::make_shared<std::string>();
  const auto run = [&session = workspace.session, input, code, kCodeFlag] {
    Result fresh = session.execute(input->action);
    if (fresh.status != 0) return fresh;
    std::string& output = fresh.outputs[outputAfter(input->action, kCodeFlag)];
    expectWhole(output.find("#undef _NV_ANON_NAMESPACE") != std::string::npos, "cudafe++");
    *code = std::exchange(output, outlineOf(output));
    return fresh;
  };
  Result result = runFrontEnd(workspace, step, *input, kCodeFlag, run);
  if (result.isReused || !code->empty())
    *workspace.outline = {[=, path = valuesOf(step.argv, kCodeFlag).at(0)] {
                            if (code->empty()) expectSuccess(run(), "make the host code again");
                            writeFile(path, input->restoreCode(*code));
                          },
                          positions};
  return result;
}

// cicc ends the stubs with their registration. Positions never matter to the stubs alone.
Result runCicc(const Workspace& workspace, const Command& step) {
  constexpr std::string_view kCodeFlag = "--stub_file_name";
  const bool isForStubs = stopsAtStubs(step);
  if (!isForStubs && contains(step.argv, "-show-src")) {
    workspace.session.tally().note(Refusal(Reason::ReadsFiles, "its PTX quotes the source"));
    return runAsItIs(workspace, step);
  }
  if (workspace.refusal) return runAsItIs(workspace, step);
  const auto input = inputOf(workspace, step, !isForStubs && keepsPositions(step));
  const Action& action = input->action;
  const bool makesPtx = contains(step.argv, "-o") && !hasAnyOf(step, "-lto --device-syntax-only");
  return runFrontEnd(workspace, step, *input, kCodeFlag, [&] {
    Result fresh = !isForStubs && !keepsDirectory(step)
                       ? optimiseUnlessKnown(workspace.session, action)
                       : workspace.session.execute(action);
    if (fresh.status == 0)
      expectWhole(llvm::StringRef(fresh.outputs[outputAfter(action, kCodeFlag)])
                          .contains("Binary(__nv_cudaEntityRegisterCallback)") &&
                      (!makesPtx || readPtx(fresh.outputs[outputAfter(action, "-o")]).isWhole),
                  "cicc");
    return fresh;
  });
}

bool stopsAtStubs(const Command& cicc) {
  return contains({"--device-syntax-only", "-lto"}, cicc.argv.back());
}

bool keepsDirectory(const Command& cicc) { return hasAnyOf(cicc, "-g --device-debug -lto -olto"); }

bool keepsPositions(const Command& cicc) {
  return keepsDirectory(cicc) || contains(cicc.argv, "-generate-line-info");
}

}  // namespace fatlink::nvidia
