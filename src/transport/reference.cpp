#include "transport/reference.h"

#include <fmt/core.h>

#include <array>

namespace cudaimg {
namespace {

/// In the order of FileReference::Format.
constexpr std::array<std::string_view, 3> kPrefixes = {"oci-archive", "docker-archive", "squashfs"};

}  // namespace

std::string FileReference::str() const {
  return fmt::format("{}:{}{}{}", kPrefixes.at(static_cast<size_t>(format)), file.string(),
                     tag.empty() ? "" : ":", tag);
}

ImageReference parse_reference(std::string_view text) {
  const auto [prefix, rest] = cut(text, ':');
  if (prefix == "oci") return LayoutReference::parse(rest);
  for (size_t format = 0; format < kPrefixes.size(); ++format) {
    if (prefix != kPrefixes.at(format)) continue;
    const auto [file, tag] = cut(rest, ':');
    if (file.empty()) throw InvalidInput(fmt::format("`{}` names no file", text));
    return FileReference{static_cast<FileReference::Format>(format), file, std::string(tag)};
  }
  return ImageName::parse(text);
}

std::string to_string(const ImageReference& reference) {
  return std::visit([](const auto& kind) { return kind.str(); }, reference);
}

}  // namespace cudaimg
