// No message repeats a value, since any of them may hold a secret.
#include "store/grpc_settings.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include "store/remote.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink {
namespace {

constexpr const char* kHeaders = "FATLINK_REMOTE_HEADERS";

GrpcSettings::Pairs pairsIn(const char* variable) {
  GrpcSettings::Pairs pairs;
  for (const std::string& item : split(trimmedVariable(variable), ",\n")) {
    const auto [name, value] = llvm::StringRef(item).split('=');
    if (llvm::StringRef(item).trim().empty()) continue;
    if (name.trim().empty() || name.size() == item.size())
      fail("{} takes NAME=VALUE, with commas between several", variable);
    pairs.emplace(name.trim(), value.trim());
  }
  return pairs;
}

std::string hostOf(llvm::StringRef url) {
  const llvm::StringRef authority = url.split("://").second.split('/').first;
  return authority.substr(authority.rfind('@') + 1).rsplit(':').first.lower();
}

// A token for a cache on one host must not reach a farm on another.
GrpcSettings::Pairs headersFor(const std::string& url) {
  GrpcSettings::Pairs headers;
  bool hasAuthorization = false;
  for (const auto& [typed, value] : pairsIn(kHeaders)) {
    const std::string name = llvm::StringRef(typed).lower();
    if (!llvm::Regex("^[a-z0-9_.-]+$").match(name) || !llvm::all_of(value, llvm::isPrint))
      fail("{} has a character that no header may have", kHeaders);
    headers.emplace(name, value);
    hasAuthorization |= name == "authorization";
  }
  const std::string token = trimmedVariable("FATLINK_REMOTE_TOKEN");
  const std::string cache = trimmedVariable(kRemoteCache);
  if (token.empty() || hasAuthorization || (!cache.empty() && hostOf(cache) != hostOf(url)))
    return headers;
  if (!llvm::all_of(token, llvm::isPrint))
    fail("FATLINK_REMOTE_TOKEN has a character that no header may have");
  headers.emplace("authorization", "Bearer " + token);
  return headers;
}

void addCertificates(GrpcSettings& settings) {
  if (settings.usesTls) settings.authority = fileNamedBy({"SSL_CERT_FILE"});
  settings.certificate = fileNamedBy({"FATLINK_REMOTE_CLIENT_CERT"});
  settings.key = fileNamedBy({"FATLINK_REMOTE_CLIENT_KEY"});
  if (settings.certificate.empty() && !settings.key.empty())
    fail("FATLINK_REMOTE_CLIENT_KEY is set without FATLINK_REMOTE_CLIENT_CERT");
  if (settings.key.empty()) settings.key = settings.certificate;
}

void addExecution(GrpcSettings& settings) {
  settings.platform = pairsIn("FATLINK_REMOTE_PLATFORM");
  const std::string tools = llvm::StringRef(trimmedVariable("FATLINK_REMOTE_TOOLS")).lower();
  if (!contains({"", "upload", "installed"}, tools))
    fail("FATLINK_REMOTE_TOOLS takes 'upload' or 'installed'");
  settings.workersHaveTools = tools == "installed";
  const std::string timeout = trimmedVariable("FATLINK_REMOTE_TIMEOUT");
  unsigned seconds = 0;
  if (!timeout.empty() && (!llvm::to_integer(timeout, seconds, 10) || seconds == 0))
    fail("FATLINK_REMOTE_TIMEOUT takes a number of seconds above 0");
  settings.timeout = std::chrono::seconds(seconds);
}

}  // namespace

bool isGrpcUrl(std::string_view url) { return startsWithAny(url, {"grpc://", "grpcs://"}); }

GrpcSettings GrpcSettings::of(const char* variable) {
  static const llvm::Regex kUrl(
      R"(^grpc(s?)://([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[^?#@[:space:]]*)?$)");
  GrpcSettings settings{.url = trimmedVariable(variable)};
  llvm::SmallVector<llvm::StringRef> parts;
  if (!kUrl.match(settings.url, &parts))
    fail("{} takes grpc://HOST:PORT or grpcs://HOST:PORT, and then any /INSTANCE", variable);
  settings.usesTls = !parts[1].empty();
  const char* const usualPort = settings.usesTls ? ":443" : ":80";
  settings.target = parts[2].str() + (parts[3].empty() ? usualPort : parts[3].str());
  settings.instance = parts[4].trim('/');
  settings.headers = headersFor(settings.url);
  addCertificates(settings);
  addExecution(settings);
  return settings;
}

}  // namespace fatlink
