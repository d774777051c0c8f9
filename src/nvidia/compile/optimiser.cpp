// cicc is a front end and an optimiser in one program. Where the optimiser takes most of its time,
// fatlink first runs the front end alone, and looks for PTX under the digest of that IR. A compile
// that is sure to need the optimiser does not pay for this. It leaves its input as a hint, and the
// next look makes the IR of that.
#include "nvidia/compile/optimiser.h"

#include "nvidia/compile/front_end.h"
#include "nvidia/compile/kernel_text.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/ptx.h"

namespace fatlink::nvidia {
namespace {

// A look at the front end's output costs a second front end if it misses. That pays only if the
// front end is at most this part of cicc's time.
constexpr double kMaxFrontEndShare = 0.5;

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
  if (!whole.output.starts_with(ir.output) || namesLocalVariable(ptx)) return;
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

}  // namespace

Bytes& sourceOf(Action& action) {
  return std::ranges::find_if(action.inputs,
                              [](const Input& input) { return input.name.ends_with(".ii"); })
      ->contents;
}

Result optimiseUnlessKnown(const Session& session, Action cicc) {
  const Strings subject = Strings{cicc.tool, cicc.command.directory} + cicc.command.argv;
  const size_t ptx = outputAfter(cicc, "-o");
  std::optional<Result> ir;
  const Strings kernels = session.cache->hint(Hint::KernelText, subject).value_or(Strings());
  if (!kernels.empty() && hasKernelText(sourceOf(cicc), kernels)) ir = runToIr(session, cicc);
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
  session.cache->setHint(Hint::KernelText, subject,
                         pays ? kernelTextOf(sourceOf(cicc), whole.outputs[ptx]) : Strings());
  if (pays && ir) storeUnderIrDigest(session, cicc, *ir, whole);
  if (pays && !ir) {
    Strings inputs;
    for (const Input& input : cicc.inputs) inputs.emplace_back(input.contents);
    session.cache->setHint(Hint::FirstInput, subject, inputs);
  }
  return whole;
}

}  // namespace fatlink::nvidia
