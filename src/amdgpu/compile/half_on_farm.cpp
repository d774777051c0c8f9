// No request can reach a plugin while it runs on a worker. So the worker gets the requests that are
// likely to come as a script (plugin/protocol.h), and their answers are read from its transcript.
// Any other request makes it run again, with those that have been made so far. The same requests
// are thus answered, and the same code is made, as on this machine.
#include "amdgpu/compile/half_on_farm.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "amdgpu/compile/sealed_front_end.h"
#include "amdgpu/plugin/protocol.h"
#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

namespace json = llvm::json;

struct MustRunHere {};

class ScriptedConnection final : public PluginConnection {
 public:
  ScriptedConnection(const Session& session, const HalfJob& half, SealedFrontEnd frontEnd)
      : PluginConnection(session),
        session_(session),
        frontEnd_(std::move(frontEnd)),
        output_(half.output),
        script_(likelyRequests(half.backEnd)) {
    run();
  }

  bool isOpen() const override { return true; }
  void restWhile(const std::function<void()>& work) override { work(); }

  json::Object ask(llvm::StringRef name, json::Value argument) override {
    if (name == "write") return {};
    if (changesNothing(name, argument)) return emptyListing();
    const json::Value request = json::Object{{name, std::move(argument)}};
    if (asked_ == script_.size() || script_[asked_] != request) runWith(request);
    if (asked_ >= answers_.size()) throw MustRunHere();
    json::Value answer = parseJson(std::exchange(answers_[asked_++], ""), "the plugin's answer");
    if (!plugin::hasShape(answer, plugin::exchangeNamed(name)->answer)) throw MustRunHere();
    if (const json::Array* promoted = answer.getAsObject()->getArray("promoted"))
      promoted_ = *promoted;
    return std::move(*answer.getAsObject());
  }

  // However a run has ended, it has printed the same unless the back end has warned.
  Outcome end(llvm::StringRef name, json::Value argument) override {
    const bool hasEndedAlike = name == "compile" ? asked_ == script_.size() && functions_.empty()
                                                 : argument.getAsArray()->empty() && !hasWarned_;
    if (!hasEndedAlike) runWith(json::Object{{name, std::move(argument)}});
    writeFile(output_, object_);
    return outcome_;
  }

 private:
  bool changesNothing(llvm::StringRef name, const json::Value& argument) const {
    if (name == "join") return argument.getAsObject()->empty();
    return name == "define" &&
           llvm::none_of(*argument.getAsArray(), [&](const json::Value& symbol) {
             return llvm::is_contained(llvm::split(functions_, '\0'), *symbol.getAsString());
           });
  }

  json::Object emptyListing() const {
    return json::Object{{"promoted", json::Array(promoted_)},
                        {"functions", json::Array()},
                        {"pieces", json::Array()}};
  }

  void runWith(const json::Value& request) {
    script_.resize(asked_, nullptr);
    script_.push_back(request);
    run();
  }

  void run() {
    std::string script;
    for (const json::Value& request : script_) script += llvm::formatv("{0}\n", request).str();
    std::optional<Result> result =
        frontEnd_.run(session_, {plugin::kScript, script}, {plugin::kTranscript, "whole.log"});
    if (!result) throw MustRunHere();
    outcome_ = *result;
    read(std::exchange(result->outputs[0], ""));
    hasWarned_ = !result->outputs[1].empty();
    writeFile(file("whole.log"), result->outputs[1]);
    object_ = std::move(result->outputs[2]);
  }

  // A module has no digest if its assembly includes a file.
  void read(std::string_view transcript) {
    Strings items = unpackList(transcript).value_or(Strings());
    answers_.clear();
    for (size_t i = 0; i + 1 < items.size(); i += 2) {
      if (items[i] == "answer")
        answers_.push_back(std::move(items[i + 1]));
      else if (items[i] == plugin::kFunctionsLeft)
        functions_ = std::move(items[i + 1]);
      else
        writeFile(file(fileName(items[i])), items[i + 1]);
    }
    if (answers_.empty()) throw MustRunHere();
    const json::Value module = parseJson(answers_.front(), "the plugin's answer");
    const std::string digest = module.getAsObject()->getString("digest").value_or("").str();
    if (digest.empty() || (!digest_.empty() && digest != digest_)) throw MustRunHere();
    digest_ = digest;
  }

  const Session& session_;
  SealedFrontEnd frontEnd_;
  std::string output_;
  std::vector<json::Value> script_;
  size_t asked_ = 0;  // How many of its requests have been made.
  std::string digest_;
  json::Array promoted_;

  // The rest is of the last run.
  Strings answers_;
  std::string functions_;
  bool hasWarned_ = false;
  Outcome outcome_;
  std::string object_;
};

}  // namespace

std::optional<Generated> compileOnFarm(const Session& session, const HalfJob& half, Action action) {
  append(action.command.argv, {"-mllvm", "-fatlink-directory=."});
  action.toolFiles = {half.backEnd.plugin.path};
  std::optional<SealedFrontEnd> frontEnd = SealedFrontEnd::of(session, std::move(action));
  if (!frontEnd) return std::nullopt;
  try {
    ScriptedConnection connection(session, half, std::move(*frontEnd));
    return generate(session, half.backEnd, connection, half.output);
  } catch (const MustRunHere&) {
    return std::nullopt;
  }
}

}  // namespace fatlink::amdgpu
