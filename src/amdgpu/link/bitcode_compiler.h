// Turns the bitcode among a link's inputs into native objects.
#pragma once

#include <deque>
#include <mutex>

#include "amdgpu/compile/back_end.h"
#include "amdgpu/link/partitions.h"
#include "vendor/vendor.h"

namespace fatlink::amdgpu {

class BitcodeCompiler {
 public:
  BitcodeCompiler(const Session& session, const LinkJob& job, std::vector<Bitcode> modules);

  // For each module, an object with its symbols and no code, by which the link chooses archive
  // members. Without the plugin, each module is compiled by itself and this is the result.
  std::vector<Object> stubs();

  // Replaces the stubs among the link's objects with the code that the program needs of them.
  std::vector<Object> replaceStubs(std::vector<Object> objects);

 private:
  Strings command() const;
  Strings pluginCommand(const Plugin& plugin, const std::string& output) const;
  std::string fileOf(const Bitcode& module);
  void describe(const std::vector<Bitcode*>& modules);
  Action describing(const Bitcode& module) const;
  Object compileAlone(const Bitcode& module);
  Object compilePartition(const Partition& partition);

  const Session& session_;
  const LinkJob& job_;
  std::vector<Bitcode> modules_;
  std::deque<std::once_flag> written_;
  TempDir temp_;
  BackEnd backEnd_;
};

}  // namespace fatlink::amdgpu
