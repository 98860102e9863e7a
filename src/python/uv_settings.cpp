#include "python/uv_settings.h"

#include <toml++/toml.h>

#include <algorithm>

#include "net/url.h"
#include "python/settings_files.h"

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

void add_variables(UvSettings& found) {
  for (const char* variable :
       {"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}) {
    for (const std::string& item : split(environment(variable), " ")) {
      const auto [name, url] = cut(item, '=');
      found.indexes.push_back(name.find(':') == Bytes::npos
                                  ? with_named_login(std::string(name), std::string(url))
                                  : item);
    }
  }
  found.has_default_index =
      !(environment("UV_DEFAULT_INDEX") + environment("UV_INDEX_URL")).empty();
}

/// Returns false if the file holds no settings for uv.
bool add_file(const fs::path& file, UvSettings& found) {
  if (!is_file(file)) return false;
  toml::table document;
  try {
    document = toml::parse_file(file.native());
  } catch (const toml::parse_error&) {
    return false;  // uv reports it, if it matters.
  }
  const auto settings = file.filename() == "pyproject.toml" ? document["tool"]["uv"]
                                                            : toml::node_view<toml::node>(document);
  for (size_t i = 0; const auto index = settings["index"][i]; ++i) {
    found.indexes.push_back(
        with_named_login(index["name"].value_or(""), index["url"].value_or("")));
    if (index["default"].value_or(false)) found.has_default_index = true;
  }
  for (const auto& table : {settings, settings["pip"]}) {
    found.indexes.emplace_back(table["index-url"].value_or(""));
    if (table["index-url"]) found.has_default_index = true;
    for (size_t i = 0; const auto url = table["extra-index-url"][i]; ++i)
      found.indexes.emplace_back(url.value_or(""));
  }
  return settings.is_table();
}

/// uv reads the nearest project's file, or that of the workspace above it.
void add_project_files(const fs::path& directory, UvSettings& found) {
  UvSettings farther;
  UvSettings* into = &found;
  for (fs::path place = directory; place.has_relative_path(); place = place.parent_path()) {
    for (const char* name : {"uv.toml", "pyproject.toml"}) {
      if (add_file(place / name, *into)) into = &farther;
    }
  }
  found.indexes.insert(found.indexes.end(), farther.indexes.begin(), farther.indexes.end());
}

}  // namespace

UvSettings UvSettings::of(const fs::path& directory) {
  UvSettings found;
  add_variables(found);
  found.lowest_file = environment("UV_CONFIG_FILE");
  if (found.lowest_file.empty() && environment("UV_NO_CONFIG").empty()) {
    add_project_files(directory, found);
    add_file(config_home() / "uv/uv.toml", found);
    const std::vector<fs::path> files = system_settings("uv/uv.toml");
    const auto first = std::ranges::find_if(files, is_file);
    found.lowest_file = first == files.end() ? "/etc/uv/uv.toml" : *first;
  }
  add_file(found.lowest_file, found);
  return found;
}

}  // namespace cudaimg
