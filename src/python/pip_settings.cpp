#include "python/pip_settings.h"

#include "base/ini.h"
#include "base/process.h"

namespace cudaimg {
namespace {

/// In pip's order: a later file overrides an earlier one.
std::vector<fs::path> configuration_files() {
  const std::string chosen = environment("PIP_CONFIG_FILE");
  if (chosen == "/dev/null") return {};
  return {"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home_directory() / ".pip/pip.conf",
          config_home() / "pip/pip.conf", chosen};
}

}  // namespace

PipSettings PipSettings::of_host() {
  IniSection values;
  for (const char* section : {"global", "install"}) {
    for (const fs::path& file : configuration_files()) {
      std::error_code unreadable;
      if (!fs::is_regular_file(file, unreadable)) continue;
      auto sections = parse_ini(read_text(file), "=:");
      for (const auto& [key, value] : sections[section]) {
        values[replace_all(lowercase(key), "_", "-")] = value;
      }
    }
  }
  const auto setting = [&](const char* key, const char* variable) {
    const std::string value = environment(variable);
    return value.empty() ? values[key] : value;
  };
  PipSettings settings{
      .index_url = setting("index-url", "PIP_INDEX_URL"),
      .extra_index_urls = split(setting("extra-index-url", "PIP_EXTRA_INDEX_URL"), " \t\n"),
      .find_links = split(setting("find-links", "PIP_FIND_LINKS"), " \t\n"),
      .trusted_hosts = split(setting("trusted-host", "PIP_TRUSTED_HOST"), " \t\n"),
      .no_index = !match(lowercase(setting("no-index", "PIP_NO_INDEX")), "1|true|yes|on").empty()};
  // pip skips a directory that is not there, and uv would stop.
  std::erase_if(settings.find_links, [](const std::string& link) {
    std::error_code unreadable;
    return link.find("://") == std::string::npos && !fs::exists(link, unreadable);
  });
  for (std::string& link : settings.find_links) {
    if (link.find("://") == std::string::npos) link = fs::absolute(link);
  }
  return settings;
}

}  // namespace cudaimg
