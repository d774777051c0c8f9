// How the requests of protocol.h arrive, and how their answers leave.
#pragma once

#include <fcntl.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <unistd.h>

#include <fstream>
#include <optional>

#include "protocol.h"

namespace fatlink::plugin {

inline llvm::Error writeFile(const std::string& path, llvm::StringRef bytes,
                             std::ios::openmode mode = std::ios::trunc) {
  std::ofstream file(path, std::ios::binary | mode);
  if (file.write(bytes.data(), std::streamsize(bytes.size())).flush())
    return llvm::Error::success();
  return llvm::createStringError(llvm::errnoAsErrorCode(), "cannot write " + path);
}

class Channel {
 public:
  explicit Channel(llvm::StringRef directory)
      : directory_(directory.str() + "/"),
        script_(file(kScript)),
        // Without O_NONBLOCK, opening a pipe would wait for ever if the driver had been killed.
        requests_(::open(file("requests").c_str(), O_RDONLY | O_NONBLOCK)),
        answers_(::open(file("answers").c_str(), O_WRONLY | O_NONBLOCK)) {
    ::fcntl(requests_, F_SETFL, 0);
  }

  std::string file(llvm::StringRef name) const { return directory_ + name.str(); }
  bool isScripted() const { return script_.is_open(); }

  // Nothing at the end of the script, or if the driver has gone.
  std::optional<std::string> nextRequest() {
    if (std::string line; std::getline(script_, line)) return line;
    char bell = 0;
    if (::write(answers_, "!", 1) != 1 || ::read(requests_, &bell, 1) != 1) return std::nullopt;
    const auto text = llvm::MemoryBuffer::getFile(file("request"));
    return text ? std::optional((*text)->getBuffer().str()) : std::nullopt;
  }

  // Gives the driver an answer, or another file.
  llvm::Error deliver(const std::string& name, llvm::StringRef bytes) const {
    if (!isScripted()) return writeFile(file(name), bytes);
    return writeFile(
        file(kTranscript),
        std::to_string(name.size()) + ":" + name + std::to_string(bytes.size()) + ":" + bytes.str(),
        std::ios::app);
  }

 private:
  std::string directory_;
  std::ifstream script_;
  int requests_;
  int answers_;
};

}  // namespace fatlink::plugin
