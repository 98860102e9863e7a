#include "base/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

#include "base/text.h"

namespace cudaimg {
namespace {

using RawDigest = std::array<unsigned char, 32>;

void check(bool ok) {
  if (!ok) throw Error("OpenSSL cannot compute SHA-256");
}

}  // namespace

Digest Digest::parse(std::string_view text) {
  const auto [algorithm, hex] = cut(text, ':');
  if (algorithm != "sha256") throw Error(fmt::format("digest `{}` is not a sha256 digest", text));
  return from_hex(hex);
}

Digest Digest::from_hex(std::string_view hex) {
  if (hex.size() != 64 || hex.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    throw Error(fmt::format("SHA-256 `{}` is not 64 lowercase hex digits", hex));
  }
  return Digest(hex);
}

Digest Digest::of(Bytes bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

Digest Digest::of_list(const std::vector<std::string>& items) {
  std::string framed;
  for (const std::string& item : items) framed += fmt::format("{}:{}", item.size(), item);
  return of(framed);
}

std::string Digest::base64url() const {
  RawDigest raw{};
  check(OPENSSL_hexstr2buf_ex(raw.data(), raw.size(), nullptr, hex_.c_str(), 0) == 1);
  const std::string unpadded = base64_encode(std::string(raw.begin(), raw.end())).substr(0, 43);
  return replace_all(replace_all(unpadded, "+", "-"), "/", "_");
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::update(Bytes bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

Digest Sha256::finish() {
  RawDigest raw{};
  check(EVP_DigestFinal_ex(context_.get(), raw.data(), nullptr) == 1);
  return Digest::from_hex(fmt::format("{:02x}", fmt::join(raw, "")));
}

}  // namespace cudaimg
