// Where a server of Bazel's remote API is and how to use it, as the environment says.
#pragma once

#include <chrono>
#include <set>

#include "support/text.h"

namespace fatlink {

constexpr const char* kRemoteExecutor = "FATLINK_REMOTE_EXECUTOR";

bool isGrpcUrl(std::string_view url);

struct GrpcSettings {
  using Pairs = std::set<std::pair<std::string, std::string>>;

  std::string url;
  std::string target;  // HOST:PORT
  std::string instance;
  bool usesTls = false;
  Pairs headers;
  // Paths of files, each of which may be empty.
  std::string authority;
  std::string certificate;
  std::string key;

  Pairs platform;
  bool workersHaveTools = false;
  std::chrono::seconds timeout{0};  // 0 if none is set.

  // For the server whose URL is in this variable. Throws, naming the variable, if a setting is bad.
  static GrpcSettings of(const char* variable);
};

}  // namespace fatlink
