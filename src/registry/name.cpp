#include "registry/name.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cudaimg {

ImageName ImageName::parse(std::string_view text) {
  constexpr std::string_view kTransport = "docker://";
  if (text.starts_with(kTransport)) text.remove_prefix(kTransport.size());
  const std::string host = R"((localhost|[\w-]+(?:\.[\w-]+)+|\[[\da-f:]+\]|[\w-]+(?=:\d))(:\d+)?/)";
  const std::string part = R"([a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*)";
  const Strings found = match(
      text,
      fmt::format(R"((?:{0})?({1}(?:/{1})*)(?::(\w[\w.-]{{0,127}}))?(?:@(sha256:[\da-f]{{64}}))?)",
                  host, part));
  if (found.empty()) {
    throw InvalidInput(
        fmt::format("`{}` is not an image reference", text),
        "write REGISTRY/NAME:TAG with NAME in lower case, or oci:DIR for a directory");
  }
  ImageName name{lowercase(found[1]) + found[2], found[3], found[4], std::nullopt};
  if (!found[5].empty()) name.digest = Digest::parse(found[5]);
  if (name.tag.empty() && !name.digest) name.tag = "latest";
  if (name.host.empty() || name.host == "index.docker.io") name.host = kDockerHub;
  if (name.host == kDockerHub && name.repository.find('/') == std::string::npos) {
    name.repository = "library/" + name.repository;
  }
  constexpr size_t kLongest = 255;  // For Docker and containerd.
  if (name.place().size() > kLongest)
    throw InvalidInput(fmt::format("`{}` is longer than {} characters", name.place(), kLongest));
  return name;
}

std::string ImageName::str() const {
  return place() + (tag.empty() ? "" : ":" + tag) + (digest ? "@" + digest->str() : "");
}

}  // namespace cudaimg
