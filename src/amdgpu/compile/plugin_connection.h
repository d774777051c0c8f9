// A run of the compiler whose plugin takes requests after the front end. plugin/protocol.h lists
// them.
#pragma once

#include <llvm/Support/JSON.h>

#include "action/session.h"
#include "support/files.h"

namespace fatlink::amdgpu {

class PluginConnection {
 public:
  explicit PluginConnection(const Session& session) : directory_(session.keepTemps) {}
  virtual ~PluginConnection() = default;

  // False if the compiler has ended instead, as it does after an error in the source.
  virtual bool isOpen() const = 0;
  // Throws if the plugin reports an error or breaks the protocol, or if the compiler ends.
  virtual llvm::json::Object ask(llvm::StringRef name, llvm::json::Value argument) = 0;
  // Sends the last request if the connection is open, and waits for the compiler.
  virtual Outcome end(llvm::StringRef name, llvm::json::Value argument) = 0;

  // The compiler is idle between requests, so other steps can have its job meanwhile.
  virtual void restWhile(const std::function<void()>& work) = 0;

  // One that the plugin writes.
  std::string file(std::string_view name) const { return directory_.file(name); }

 protected:
  TempDir directory_;
};

// Starts the action's command here, which loads the plugin, and calls `talk` once its front end is
// done. If the compiler is ended for memory, all of that happens again.
void talkToPlugin(const Session& session, const Action& action,
                  const std::function<void(PluginConnection&)>& talk);

}  // namespace fatlink::amdgpu
