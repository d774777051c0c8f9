#include "action/farm.h"

#include "action/packing.h"
#include "action/parcel.h"
#include "admission/absence.h"
#include "admission/trace.h"
#include "store/grpc_settings.h"
#include "store/helper.h"
#include "support/argv.h"

namespace fatlink {
namespace {

FarmReply awaitReply(const Helper& helper, const Socket& socket, FarmRequest request) {
  std::optional<Strings> reply;
  if (socket.send(std::move(request).fields(), kLongestSilence)) {
    const Absence absence;
    while ((reply = socket.receive(kLongestSilence)) && reply->empty() && !wasInterrupted())
      Absence::beat();
  }
  stopIfInterrupted();
  if (reply) return FarmReply::ofFields(std::move(*reply));
  helper.forget();
  fail("its helper has stopped");
}

void traceReply(const StepLabel& label, uint64_t start, const FarmReply& reply,
                const std::optional<Result>& result) {
  TraceSlice slice{result ? label.title() : label.title() + " (left to this machine)",
                   "step",
                   start,
                   monotonicMicroseconds(),
                   {{"source", label.subject},
                    {"step", label.step()},
                    {"outcome", result ? "done" : reply.text},
                    {"worker", reply.worker}}};
  if (result) {
    slice.details["peak"] = spellSize(result->peakBytes);
    slice.details["CPU seconds"] = format("{:.2f}", result->cpuMicroseconds / 1e6);
  }
  traceFarmStep(reply.lane, slice);
}

void warnOfFarm(const std::string& why) {
  warn("running steps here, since the farm fails: {}", why);
}

}  // namespace

bool isFarmSet() { return !trimmedVariable(kRemoteExecutor).empty(); }

void checkFarmSettings() {
  if (isFarmSet()) GrpcSettings::of(kRemoteExecutor);
}

// The one cut-off that comes with inputs stands for files that the tool reads besides.
bool isWorthSending(const Action& action) {
  constexpr size_t kLeastInputBytes = 16 << 10;
  size_t bytes = 0;
  for (const Input& input : action.inputs) bytes += input.contents.size();
  return action.isHeavy && bytes >= kLeastInputBytes && action.cutOff == CutOff::None &&
         contains({"", "/"}, action.command.directory);
}

std::optional<Result> runOnFarm(const Session& session, const Action& action,
                                const Strings& looseFiles) {
  const StepLabel label = session.labelOf(action);
  const Helper helper("--farm");
  std::optional<Result> result;
  try {
    FarmRequest request = requestFor(session, action, looseFiles);
    request.step = label.step();
    request.subject = fileName(label.subject);
    request.isFresh = isSwitchedOn(kRecompile);
    const Socket socket = helper.findOrStart();
    if (session.verbose)
      std::fprintf(stderr, "# to the farm: %s\n",
                   replaceAll(spell({action.command.argv}), kActionDirectory, "").c_str());
    const uint64_t start = monotonicMicroseconds();
    FarmReply reply = awaitReply(helper, socket, std::move(request));
    if (reply.kind == FarmReply::Done)
      result =
          unpackResult(std::exchange(reply.text, "its result is damaged"), action.outputs.size());
    traceReply(label, start, reply, result);
    if (reply.warns) warnOfFarm(reply.text);
  } catch (const Error& error) {
    stopIfInterrupted();
    if (helper.isNewFailure()) warnOfFarm(error.what());
  }
  session.cache->noteFarmStep(label, result);
  if (result) result->tool = fileName(action.command.argv.front());
  return result;
}

std::string checkFarm() {
  const std::string url = GrpcSettings::of(kRemoteExecutor).url;
  const Helper helper("--farm");
  const uint64_t start = monotonicMicroseconds();
  FarmRequest request = requestFor({{.inputs = {{"probe", url}}, .outputs = {"probe"}}});
  request.step = "the check";
  request.isFresh = true;
  // A helper that has seen the farm fail would not try it again so soon.
  helper.forget();
  const FarmReply reply = awaitReply(helper, helper.findOrStart(), std::move(request));
  const std::optional<Result> result =
      reply.kind == FarmReply::Done ? unpackResult(reply.text, 1) : std::nullopt;
  if (!result || result->outputs.front() != url) {
    helper.forget();
    fail("cannot use the farm {}: {}", url,
         reply.kind == FarmReply::Done ? "its result is damaged" : reply.text);
  }
  return format("the farm {} runs a step, in {} ms{}", url,
                (monotonicMicroseconds() - start) / 1000,
                reply.worker.empty() ? "" : " on " + reply.worker);
}

}  // namespace fatlink
