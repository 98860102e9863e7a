#pragma once

#include "store/cache.h"

namespace cudaimg {

inline bool is_armoured(std::string_view keys) {
  return keys.find("-----BEGIN PGP") != std::string_view::npos;
}

/// OpenPGP keys in the binary form, which alone gpgv reads. `keys` may be armoured.
std::string binary_keys(const std::string& keys);

enum class ExpiredKey { refused, accepted };

/// Checks a document's signature, which is part of it unless `detached` is given, and returns the
/// signed text. Debian signs with several keys; as for apt, one good signature by one of `keys` is
/// enough. A failure names the key that signed.
std::string signed_text(const std::string& document, const std::optional<std::string>& detached,
                        const std::string& keys, const Cache& cache,
                        ExpiredKey expired = ExpiredKey::refused);

}  // namespace cudaimg
