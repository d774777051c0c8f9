// A front end reads *stable lines*: the preprocessed source with each line numbered by its text, so
// that a new comment changes nothing. Its messages, its C++ output and the line information in its
// PTX get the real lines back.
#include "nvidia/compile/front_end.h"

#include "nvidia/compile/host_lines.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/compile/optimiser.h"
#include "nvidia/ptx.h"
#include "support/argv.h"

namespace fatlink::nvidia {
namespace {

bool hasAnyOf(const Command& step, std::string_view flags) {
  return std::ranges::any_of(split(flags, " "),
                             [&](const std::string& flag) { return contains(step.argv, flag); });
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
                                       bool needsPositions,
                                       const WithoutHostLines* masked = nullptr) {
  auto input = std::make_shared<FrontEndInput>(FrontEndInput{actionOf(workspace, step)});
  auto& [action, lines] = *input;
  if (stopsAtStubs(step)) action.label.name = kFrontEndAlone;
  Strings& argv = action.command.argv;
  if (needsPositions && (keepsDirectory(step) || hasRelativeFile(sourceOf(action))))
    action.command.directory = absolutePath(".");
  if (!needsPositions || !keepsDirectory(step))
    lines = StableLines::of(masked != nullptr ? std::string_view(masked->text) : sourceOf(action),
                            workspace.session.toolchain().includePath, needsPositions);
  if (lines) sourceOf(action) = {lines->text(), nullptr};
  if (lines && !needsPositions)
    setValue(argv, "--orig_src_file_name", fileName(valuesOf(argv, "--orig_src_file_name").at(0)));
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
    if (keepsPositions(step) && !stopsAtStubs(step)) {
      std::string& ptx = result.outputs[outputAfter(input.action, "-o")];
      ptx = input.lines->restorePtx(ptx);
    }
    result.output = input.lines->restoreMessages(result.output);
  }
  return deliver(workspace, input.action, std::move(result));
}

// cicc ends the stubs with their registration. Positions never matter to the stubs alone.
Result runCiccOn(const Workspace& workspace, const Command& step, const WithoutHostLines* masked) {
  constexpr std::string_view kCodeFlag = "--stub_file_name";
  const bool isForStubs = stopsAtStubs(step);
  const auto input = inputOf(workspace, step, !isForStubs && keepsPositions(step), masked);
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

Result runCicc(const Workspace& workspace, const Command& step) {
  if (!stopsAtStubs(step) && contains(step.argv, "-show-src")) {
    workspace.session.tally().note(Refusal(Reason::ReadsFiles, "its PTX quotes the source"));
    return runAsItIs(workspace, step);
  }
  if (workspace.refusal) return runAsItIs(workspace, step);
  const auto source =
      std::ranges::find_if(step.argv, [](auto& word) { return word.ends_with(".ii"); });
  if (const auto masked =
          keepsDirectory(step) ? std::nullopt : WithoutHostLines::of(MappedFile(*source).bytes())) {
    const Strings outputs = actionOf(workspace, step).outputs;
    Result result = runCiccOn(workspace, step, &*masked);
    const std::string ptx = valuesOf(step.argv, "-o").back();
    if (result.status != 0 || !(masked->mayShowIn(result.output) ||
                                (isFile(ptx) && masked->mayShowIn(MappedFile(ptx).bytes()))))
      return result;
    for (const std::string& output : outputs) std::remove(workspace.file(output).c_str());
  }
  return runCiccOn(workspace, step, nullptr);
}

bool stopsAtStubs(const Command& cicc) {
  return contains({"--device-syntax-only", "-lto"}, cicc.argv.back());
}

bool keepsDirectory(const Command& cicc) { return hasAnyOf(cicc, "-g --device-debug -lto -olto"); }

bool keepsPositions(const Command& cicc) {
  return keepsDirectory(cicc) || contains(cicc.argv, "-generate-line-info");
}

}  // namespace fatlink::nvidia
