#include "python/index_logins.h"

#include <toml++/toml.h>

#include "base/process.h"
#include "net/url.h"
#include "python/request.h"

namespace cudaimg {
namespace {

/// Adds the login from UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD, if they are set.
std::string with_named_login(std::string name, const std::string& url) {
  for (char& c : name)
    c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  const std::string user = environment(("UV_INDEX_" + name + "_USERNAME").c_str());
  const std::string password = environment(("UV_INDEX_" + name + "_PASSWORD").c_str());
  const size_t scheme = url.find("://");
  if ((user.empty() && password.empty()) || scheme == std::string::npos) return url;
  return without_credentials(url).insert(scheme + 3,
                                         url_escape(user) + ":" + url_escape(password) + "@");
}

void add_from_file(const fs::path& file, Strings& urls) {
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable)) return;
  toml::table document;
  try {
    document = toml::parse_file(file.native());
  } catch (const toml::parse_error&) {
    return;  // uv reports it, if it matters.
  }
  const auto settings = file.filename() == "pyproject.toml" ? document["tool"]["uv"]
                                                            : toml::node_view<toml::node>(document);
  for (size_t i = 0; const auto index = settings["index"][i]; ++i) {
    urls.push_back(with_named_login(index["name"].value_or(""), index["url"].value_or("")));
  }
  for (const auto& table : {settings, settings["pip"]}) {
    urls.emplace_back(table["index-url"].value_or(""));
    for (size_t i = 0; const auto url = table["extra-index-url"][i]; ++i)
      urls.emplace_back(url.value_or(""));
  }
}

}  // namespace

Strings urls_in(const Strings& lines) {
  Strings urls;
  for (const std::string& line : lines) {
    for (const std::string& word : split(with_variables(line), " ")) {
      if (const size_t scheme = word.find("http"); scheme != std::string::npos)
        urls.push_back(word.substr(scheme));
    }
  }
  return urls;
}

Strings uv_index_urls(const fs::path& directory) {
  Strings urls;
  for (const char* variable :
       {"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}) {
    for (const std::string& item : split(environment(variable), " ")) {
      const auto [name, url] = cut(item, '=');
      urls.push_back(name.find(':') == Bytes::npos
                         ? with_named_login(std::string(name), std::string(url))
                         : item);
    }
  }
  add_from_file(environment("UV_CONFIG_FILE"), urls);
  for (fs::path place = directory; place.has_relative_path(); place = place.parent_path()) {
    for (const char* name : {"uv.toml", "pyproject.toml"}) add_from_file(place / name, urls);
  }
  add_from_file(config_home() / "uv/uv.toml", urls);
  add_from_file("/etc/uv/uv.toml", urls);
  return urls;
}

}  // namespace cudaimg
