#pragma once

#include <unistd.h>

#include <string>

namespace jobwatt {

/// The file of certificate authorities to trust: `chosen`, or else this machine's, or else empty.
/// A bundled libcurl cannot know where the distribution that it runs on keeps them.
inline std::string trusted_certificates(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt",  // Debian and Ubuntu
                           "/etc/pki/tls/certs/ca-bundle.crt",    // RHEL
                           "/etc/ssl/ca-bundle.pem"}) {           // SUSE
    if (::access(file, R_OK) == 0) return file;
  }
  return {};
}

}  // namespace jobwatt
