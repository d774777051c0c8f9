// The one way to run an action.
#pragma once

#include <cstdint>
#include <memory>

#include "action/action.h"

namespace fatlink {

class Executor {
 public:
  // Which heavy actions leave this process's hands. A compiler cache or distcc preprocesses a
  // source itself, so it can take only a whole compile.
  enum class Sends : uint8_t { Nothing, WholeCompiles, Anything };

  virtual ~Executor() = default;
  virtual Sends sends() const = 0;
  // One attempt of the step. It captures the messages, and throws if the tool cannot be started.
  // Any thread may call it.
  virtual Result execute(const Action& action, Step& step) const = 0;
};

struct ExecutorOptions {
  // Goes before each heavy action: srun, ccache and the like. Without it all runs here.
  Strings prefix;
  bool verbose = false;
  bool keepTemps = false;
};

std::shared_ptr<const Executor> makeExecutor(const ExecutorOptions& options);

}  // namespace fatlink
