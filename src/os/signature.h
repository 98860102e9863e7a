#pragma once

#include "store/workspace.h"

namespace cudaimg {

inline bool is_armoured(std::string_view keys) {
  return keys.find("-----BEGIN PGP") != std::string_view::npos;
}

/// OpenPGP keys in the binary form, which alone gpgv reads. `keys` may be armoured.
std::string binary_keys(const std::string& keys);

/// Checks a document's signature, which is part of it unless `detached` is given, and returns the
/// signed text. Debian signs with several keys; as for apt, one good signature by one of `keys` is
/// enough. A failure names the key that signed.
std::string signed_text(const std::string& document, const std::optional<std::string>& detached,
                        const std::string& keys, const Cache& cache);

/// One of the small files at the top of a repository. Offline, it is the copy from the last time.
std::string read_listing(const std::string& url, Workspace& workspace);
/// The same; nothing if the repository has no such file.
std::optional<std::string> find_listing(const std::string& url, Workspace& workspace);

/// The content of a downloaded list of packages, which may be compressed.
std::string decompressed_text(const fs::path& file);

}  // namespace cudaimg
