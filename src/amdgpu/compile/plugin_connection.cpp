#include "amdgpu/compile/plugin_connection.h"

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/FormatVariadic.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "amdgpu/plugin/protocol.h"
#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

constexpr char kCompilerEnded = '.';

// Open at both ends, so that opening does not wait for the plugin.
int makePipe(const std::string& path) {
  const int pipe =
      ::mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
  if (pipe < 0) fail("cannot make the pipe {}: {}", path, llvm::sys::StrError());
  return pipe;
}

void ring(int pipe, char byte) { llvm::sys::RetryAfterSignal(-1, ::write, pipe, &byte, 1); }

class PipeConnection final : public PluginConnection {
 public:
  PipeConnection(const Session& session, Action action, Step& step);
  PipeConnection(const PipeConnection&) = delete;
  PipeConnection& operator=(const PipeConnection&) = delete;
  ~PipeConnection() override;

  bool isOpen() const override { return open_; }
  llvm::json::Object ask(llvm::StringRef name, llvm::json::Value argument) override;
  Outcome end(llvm::StringRef name, llvm::json::Value argument) override;
  void restWhile(const std::function<void()>& work) override { step_.restWhile(work); }

  void awaitAnswer();

 private:
  void send(llvm::StringRef name, llvm::json::Value argument);

  Step& step_;
  int requests_ = -1;
  int answers_ = -1;
  bool open_ = false;
  std::shared_future<Result> compiler_;
};

PipeConnection::PipeConnection(const Session& session, Action action, Step& step)
    : PluginConnection(session),
      step_(step),
      requests_(makePipe(file("requests"))),
      answers_(makePipe(file("answers"))) {
  append(action.command.argv, {"-mllvm", "-fatlink-directory=" + directory_.path()});
  compiler_ = std::async(std::launch::async, [this, &session, action] {
    const llvm::scope_exit atEnd([this] { ring(answers_, kCompilerEnded); });
    return session.attempt(action, step_);
  });
}

// The plugin gives up when it finds the pipe closed.
PipeConnection::~PipeConnection() {
  if (requests_ >= 0) ::close(requests_);
  if (compiler_.valid()) compiler_.wait();
  ::close(answers_);
}

llvm::json::Object PipeConnection::ask(llvm::StringRef name, llvm::json::Value argument) {
  send(name, std::move(argument));
  if (open_) awaitAnswer();
  if (!open_) {
    expectSuccess(compiler_.get(), "generate code");
    fail("the compiler did not run fatlink's plugin\n  a flag may have turned passes off");
  }
  llvm::json::Value answer = parseJson(readFile(file("answer")), "the plugin's answer");
  if (plugin::hasShape(answer, plugin::exchangeNamed(name)->answer))
    return std::move(*answer.getAsObject());
  end("skip", llvm::json::Array());
  if (plugin::hasShape(answer, R"({"error": ""})"))
    fail("{}", answer.getAsObject()->getString("error")->str());
  fail("the plugin's answer to '{}' is malformed\n  install fatlink again", name.str());
}

Outcome PipeConnection::end(llvm::StringRef name, llvm::json::Value argument) {
  send(name, std::move(argument));
  open_ = false;
  // After a crash, clang's driver runs the front end again for its report, with the plugin.
  ::close(std::exchange(requests_, -1));
  return compiler_.get();
}

void PipeConnection::send(llvm::StringRef name, llvm::json::Value argument) {
  if (!open_) return;
  const llvm::json::Value request = llvm::json::Object{{name, std::move(argument)}};
  writeFile(file("answer"), "");
  writeFile(file("request"), llvm::formatv("{0}", request).str());
  ring(requests_, '?');
}

void PipeConnection::awaitAnswer() {
  char byte = kCompilerEnded;
  llvm::sys::RetryAfterSignal(-1, ::read, answers_, &byte, 1);
  open_ = byte != kCompilerEnded;
  if (!open_) compiler_.get();  // Throws if it was ended for memory.
}

}  // namespace

void talkToPlugin(const Session& session, const Action& action,
                  const std::function<void(PluginConnection&)>& talk) {
  Step step = session.stepFor(action);
  step.complete([&] {
    PipeConnection connection(session, action, step);
    connection.awaitAnswer();
    talk(connection);
  });
}

}  // namespace fatlink::amdgpu
