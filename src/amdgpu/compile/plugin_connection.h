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
  // Starts the command, which loads the plugin, and waits until its front end is done.
  PluginConnection(const Session& session, Strings argv);
  PluginConnection(const PluginConnection&) = delete;
  PluginConnection& operator=(const PluginConnection&) = delete;
  ~PluginConnection();

  // False if the compiler has ended instead, as it does after an error in the source.
  bool isOpen() const { return open_; }
  // Throws if the plugin reports an error or breaks the protocol, or if the compiler ends.
  llvm::json::Object ask(llvm::StringRef name, llvm::json::Value argument = nullptr);
  // Sends the last request if the connection is open, and waits for the compiler.
  Outcome end(llvm::StringRef name, llvm::json::Value argument = nullptr);

  std::string file(std::string_view name) const { return directory_.file(name); }

 private:
  void send(llvm::StringRef name, llvm::json::Value argument);
  void awaitAnswer();

  TempDir directory_;
  int requests_ = -1;
  int answers_ = -1;
  bool open_ = false;
  std::future<Result> compiler_;
};

}  // namespace fatlink::amdgpu
