#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"

struct evp_md_ctx_st;

namespace cudaimg {

/// Names bytes by their SHA-256. Always well formed, so safe in a path.
class Digest {
 public:
  /// Throws Error unless `text` is "sha256:" and 64 lowercase hex digits.
  static Digest parse(std::string_view text);
  static Digest from_hex(std::string_view hex);
  static Digest of(Bytes bytes);
  /// Hashes a list so that no other list gives the same digest. For cache keys.
  static Digest of_list(const std::vector<std::string>& items);

  const std::string& hex() const { return hex_; }
  std::string str() const { return "sha256:" + hex_; }
  /// URL-safe base64 without padding, as in a wheel's RECORD.
  std::string base64url() const;
  auto operator<=>(const Digest&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  explicit Digest(std::string_view hex) : hex_(hex) {}
  std::string hex_;
};

class Sha256 {
 public:
  Sha256();
  void update(Bytes bytes);
  [[nodiscard]] Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace cudaimg
