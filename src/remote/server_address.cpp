#include "remote/server_address.h"

#include <llvm/ADT/StringExtras.h>

#include "store/remote.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink::remote {
namespace {

// A line break would start another header.
std::string firstSetOf(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value = trimmedVariable(name);
    if (value.find_first_of("\r\n") != std::string::npos) fail("{} has more than one line", name);
    if (!value.empty()) return value;
  }
  return "";
}

// A password may hold any character, so all up to the last @ goes.
std::string withoutCredentials(llvm::StringRef url) {
  const auto [scheme, rest] = url.split("://");
  return format("{}://{}", scheme.str(), rest.substr(rest.rfind('@') + 1).split('?').first.str());
}

// S3 checks the signature against a path that is escaped in just this way.
std::string escapedPath(std::string_view path) {
  std::string escaped;
  for (const char c : path)
    escaped += llvm::isAlnum(c) || llvm::StringRef("-._~/").contains(c)
                   ? std::string(1, c)
                   : format("%{:02X}", static_cast<unsigned char>(c));
  return escaped;
}

void addBucket(ServerAddress& address, llvm::StringRef path) {
  const std::string bucket = escapedPath(path.split('/').first);
  address.isS3 = true;
  address.region = firstSetOf({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (address.region.empty()) address.region = "us-east-1";
  address.accessKey = firstSetOf({"AWS_ACCESS_KEY_ID"});
  address.secretKey = firstSetOf({"AWS_SECRET_ACCESS_KEY"});
  address.sessionToken = firstSetOf({"AWS_SESSION_TOKEN"});
  if (address.accessKey.empty() != address.secretKey.empty())
    fail("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");

  // Amazon's certificate does not cover the host of a bucket whose name has a dot.
  if (const std::string endpoint = firstSetOf({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
      !endpoint.empty())
    address.url = format("{}/{}", llvm::StringRef(endpoint).rtrim('/').str(), bucket);
  else if (bucket.find('.') != std::string::npos)
    address.url = format("https://s3.{}.amazonaws.com/{}", address.region, bucket);
  else
    address.url = format("https://{}.s3.{}.amazonaws.com", bucket, address.region);
  for (const std::string& part : fatlink::split(path.split('/').second, "/"))
    address.url += "/" + escapedPath(part);
}

}  // namespace

ServerAddress ServerAddress::ofEnvironment() {
  checkRemoteUrl();
  const std::string typed = firstSetOf({kRemoteCache});
  if (typed.empty()) fail("{} is not set", kRemoteCache);
  llvm::StringRef url = llvm::StringRef(typed).rtrim('/');
  ServerAddress address{.shown = withoutCredentials(url)};
  if (url.consume_front("s3://")) {
    if (url.split('/').first.contains('@'))
      fail("an s3:// URL takes its keys from AWS's variables");
    addBucket(address, url);
    address.certificates = fileNamedBy({"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
    return address;
  }
  if (url.find_first_of("?#") != std::string::npos)
    fail("{} has a ? or a #; in a password, write them as %3F and %23", kRemoteCache);
  address.url = url;
  address.bearerToken = firstSetOf({"FATLINK_REMOTE_TOKEN"});
  address.netrc = fileNamedBy({"NETRC"});
  address.certificates = fileNamedBy({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  return address;
}

// bazel-remote takes only names of 64 hexadecimal digits.
std::string ServerAddress::urlOf(const std::string& key) const {
  return format("{}/{}{}", url, key, hashOf({"fatlink", key}));
}

}  // namespace fatlink::remote
