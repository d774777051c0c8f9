// Where a remote cache that speaks HTTP is and how to get in, as the environment says.
#pragma once

#include <string>

namespace fatlink::remote {

struct ServerAddress {
  std::string shown;  // For messages. It has no credentials.
  std::string url;    // An entry's is this, a slash and its name.

  std::string bearerToken;
  std::string netrc;         // Empty for the one in the user's home.
  std::string certificates;  // Empty for the system's.

  bool isS3 = false;
  std::string region;
  std::string accessKey;  // Empty for a public bucket.
  std::string secretKey;
  std::string sessionToken;

  // Throws if a setting is incomplete or malformed.
  static ServerAddress ofEnvironment();

  std::string urlOf(const std::string& key) const;
};

}  // namespace fatlink::remote
