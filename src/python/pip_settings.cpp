#include "python/pip_settings.h"

#include "base/ini.h"
#include "base/process.h"
#include "python/settings_files.h"

namespace cudaimg {
namespace {

/// In pip's order: a later file overrides an earlier one.
std::vector<fs::path> configuration_files() {
  const std::string chosen = environment("PIP_CONFIG_FILE");
  if (chosen == "/dev/null") return {};
  std::vector<fs::path> files = system_settings("pip/pip.conf");
  files.emplace_back("/etc/pip.conf");
  if (is_file(chosen)) {
    files.emplace_back(chosen);
  } else {
    files.insert(files.end(), {home_directory() / ".pip/pip.conf", config_home() / "pip/pip.conf"});
  }
  std::erase_if(files, [](const fs::path& file) { return !is_file(file); });
  return files;
}

/// The authorities in a bundle, unless the host trusts them already. Connections that need no more
/// than the host's are quicker to open.
std::string further_authorities(const fs::path& bundle) {
  const std::string authorities = is_file(bundle) ? read_file(bundle) : "";
  return host_authorities().find(authorities) == std::string::npos ? authorities : "";
}

}  // namespace

PipSettings PipSettings::of_host() {
  IniSection values;
  for (const char* section : {"global", "install"}) {
    for (const fs::path& file : configuration_files()) {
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
      .no_index = !match(lowercase(setting("no-index", "PIP_NO_INDEX")), "1|true|yes|on").empty(),
      .tls = {further_authorities(setting("cert", "PIP_CERT")),
              path_variable("SSL_CLIENT_CERT", setting("client-cert", "PIP_CLIENT_CERT"))}};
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
