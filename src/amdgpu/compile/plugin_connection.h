// A run of the compiler whose plugin takes requests after the front end. plugin/protocol.h lists
// them.
#pragma once

#include <llvm/Support/JSON.h>

#include <future>

#include "action/session.h"
#include "support/files.h"

namespace fatlink::amdgpu {

class PluginConnection {
 public:
  // Starts the action's command, which loads the plugin, and calls `talk` once its front end is
  // done. If the compiler is ended for memory, all of that happens again.
  template <class Talk>
  static auto open(const Session& session, const Action& action, const Talk& talk) {
    Step step = session.stepFor(action);
    return step.complete([&] {
      PluginConnection connection(session, action, step);
      connection.awaitAnswer();
      return talk(connection);
    });
  }

  PluginConnection(const PluginConnection&) = delete;
  PluginConnection& operator=(const PluginConnection&) = delete;
  ~PluginConnection();

  // False if the compiler has ended instead, as it does after an error in the source.
  bool isOpen() const { return open_; }
  // Throws if the plugin reports an error or breaks the protocol, or if the compiler ends.
  llvm::json::Object ask(llvm::StringRef name, llvm::json::Value argument = nullptr);
  // Sends the last request if the connection is open, and waits for the compiler.
  Outcome end(llvm::StringRef name, llvm::json::Value argument = nullptr);

  // The compiler is idle between requests, so other steps can have its job meanwhile.
  void restWhile(const std::function<void()>& work) { step_.restWhile(work); }

  std::string file(std::string_view name) const { return directory_.file(name); }

 private:
  PluginConnection(const Session& session, Action action, Step& step);

  void send(llvm::StringRef name, llvm::json::Value argument);
  void awaitAnswer();

  Step& step_;
  TempDir directory_;
  int requests_ = -1;
  int answers_ = -1;
  bool open_ = false;
  std::shared_future<Result> compiler_;
};

}  // namespace fatlink::amdgpu
