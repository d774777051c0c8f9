// Times subjects on large, aligned operands.
#pragma once

#include "device_memory.h"
#include "subjects.h"

namespace check {

class Timer {
 public:
  Timer();

  // Microseconds a call, in the quickest of several batches. Each input holds 64 MiB.
  double time(const Subject& subject);

 private:
  void launch_once(const Subject& subject);

  coll::DeviceMemory first_;
  coll::DeviceMemory second_;
  coll::DeviceMemory output_;
};

}  // namespace check
