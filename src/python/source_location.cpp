#include "python/source_location.h"

#include <fmt/core.h>

#include "net/url.h"
#include "python/names.h"
#include "python/request.h"

namespace cudaimg {
namespace {

const std::string kArchive = R"(.*\.(tar|tar\.gz|tgz|tar\.bz2|tbz|tar\.xz|txz|tar\.zst|zip))";

/// The value of `key` in a URL's fragment.
std::string fragment_field(const std::string& text, const std::string& key) {
  for (const std::string& field : split(cut(text, '#').second, "&")) {
    if (const auto [name, value] = cut(field, '='); name == key) return std::string(value);
  }
  return {};
}

}  // namespace

SourceLocation SourceLocation::parse(const std::string& text) {
  SourceLocation location{.kind = Kind::archive,
                          .address = std::string(cut(text, '#').first),
                          .subdirectory = fragment_field(text, "subdirectory"),
                          .sha256 = fragment_field(text, "sha256")};
  if (const Strings git = match(location.address, R"(git\+(\w+://[^/]*/[^@]*)(?:@(.+))?)");
      !git.empty()) {
    location.kind = Kind::git;
    location.address = git[1];
    location.revision = git[2];
    return location;
  }
  if (location.address.starts_with("file:")) {
    const std::string path = location.address.substr(5);
    location.address =
        path.starts_with('/') ? url_local_path(location.address).value_or(path).string() : path;
  }
  if (!match(location.address, R"(\w+\+.*:.*|(?!https?:)\w+://.*)").empty()) {
    throw InvalidInput(fmt::format("cudaimg cannot fetch `{}`", text),
                       "write a path, an http(s) URL, or git+https://HOST/PATH@REVISION");
  }
  if (!location.is_remote()) {
    const fs::path path = (fs::path(location.address) / "").lexically_normal().parent_path();
    location.address = path.empty() ? "." : path;
    if (match(location.address, kArchive).empty()) location.kind = Kind::directory;
  }
  return location;
}

std::string SourceLocation::str() const {
  const std::string place = kind == Kind::git ? "git+" + without_credentials(address)
                            : is_remote()     ? without_credentials(address, UrlQuery::drop)
                                              : address;
  return place + (revision.empty() ? "" : "@" + revision) +
         (subdirectory.empty() ? "" : "#subdirectory=" + subdirectory);
}

std::optional<SourceRequirement> SourceRequirement::parse(const std::string& line) {
  const std::string text = with_variables(line.substr(0, line.find(" --")));
  if (text.find_first_of("/@") == std::string::npos && !text.starts_with("file:") &&
      !text.starts_with('.') && match(text, kArchive).empty())
    return std::nullopt;
  const Strings parts =
      match(text, R"((?:([\w.-]+) ?(\[[^\]]*\])? ?@ ?)?(.+?)(\[[^\]]*\])? ?(; ?[^/]*)?)");
  if (parts.empty() || !match(parts[3], R"([^#?]*\.whl([#?].*)?|[\w.-]+ ?[<>=!~;].*)").empty())
    return std::nullopt;
  return SourceRequirement{
      required_package(parts[1].empty() ? fragment_field(parts[3], "egg") : parts[1]),
      parts[2] + parts[4], SourceLocation::parse(parts[3]), parts[5]};
}

}  // namespace cudaimg
