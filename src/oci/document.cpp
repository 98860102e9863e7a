#include "oci/document.h"

#include "base/limits.h"

namespace cudaimg {

constexpr Bytes kSubject = "a manifest or config";

Blob document_blob(const Blob& blob) {
  limit::kManifestSize.check(blob.size, kSubject);
  return blob;
}

Json parse_document(Bytes text) {
  limit::kManifestSize.check(text.size(), kSubject);
  // The library parses any depth, and then overflows the stack to copy the result.
  uint64_t depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') limit::kNesting.check(++depth, kSubject);
    if ((c == ']' || c == '}') && depth > 0) --depth;
  }
  Json document = Json::parse(text, nullptr, false);
  if (document.is_discarded()) throw Error(fmt::format("{} is not valid JSON", kSubject));
  return document;
}

}  // namespace cudaimg
