#pragma once

#include <map>
#include <string>

namespace cudaimg {

/// A WWW-Authenticate header (RFC 9110, section 11).
struct Challenge {
  std::string scheme;                             ///< In lower case.
  std::map<std::string, std::string> parameters;  ///< By lowercase name.

  /// Takes Bearer where the header offers several schemes.
  static Challenge parse(std::string_view header);
  bool operator==(const Challenge&) const = default;
};

}  // namespace cudaimg
