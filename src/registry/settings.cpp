#include "registry/settings.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/process.h"
#include "oci/descriptor.h"

namespace cudaimg {
namespace {

fs::path user_containers() {
  return config_home() / "containers";
}

bool readable(const fs::path& path) {
  return access(path.c_str(), R_OK) == 0;
}

/// The parser's own message would quote the file, and so perhaps a secret.
Json read_settings(const fs::path& file) {
  if (!readable(file)) return Json::object();
  const std::string text = read_text(file);
  Json settings = trim(text).empty() ? Json::object() : Json::parse(text, nullptr, false);
  if (!settings.is_object())
    throw InvalidInput(fmt::format("`{}` is not valid JSON", file.string()));
  return settings;
}

/// A key of `auths` as HOST[/NAMESPACE]. Old keys are URLs, whose paths mean nothing.
std::string normal_key(std::string_view key) {
  if (const size_t scheme = key.find("://"); scheme != std::string_view::npos) {
    key = cut(key.substr(scheme + 3), '/').first;
  }
  return key == "index.docker.io" || key == "registry-1.docker.io" ? ImageName::kDockerHub
                                                                   : std::string(key);
}

bool covers(const std::string& prefix, const ImageName& name) {
  return (name.place() + "/").starts_with(prefix + "/");
}

Login ask_helper(const std::string& helper, const ImageName& name) {
  const auto program = find_program("docker-credential-" + helper);
  if (!program)
    throw Error(fmt::format("the credential helper docker-credential-{} is not on PATH", helper));
  const CommandResult result =
      run_command({{*program, "get"},
                   name.host == ImageName::kDockerHub ? "https://index.docker.io/v1/" : name.host});
  if (result.out.find("credentials not found") != std::string::npos) return {};
  const Json answer = Json::parse(result.out, nullptr, false);
  if (result.status != 0 || !answer.is_object()) {
    throw Error(fmt::format("docker-credential-{} gave no login, and exited with status {}", helper,
                            result.status));
  }
  const auto user = optional_field<std::string>(answer, "Username");
  const auto secret = optional_field<std::string>(answer, "Secret");
  if (secret.empty()) return {};
  return {user == "<token>" ? Login::Kind::identity_token : Login::Kind::password, user, secret};
}

Login stored_login(const Json& entry) {
  if (auto token = optional_field<std::string>(entry, "registrytoken"); !token.empty()) {
    return {Login::Kind::bearer_token, {}, token};
  }
  if (auto token = optional_field<std::string>(entry, "identitytoken"); !token.empty()) {
    return {Login::Kind::identity_token, {}, token};
  }
  const std::string pair = base64_decode(optional_field<std::string>(entry, "auth"));
  const auto [user, password] = cut(pair, ':');
  if (!pair.empty()) return {Login::Kind::password, std::string(user), std::string(password)};
  if (!entry.contains("password")) return {};
  return {Login::Kind::password, entry.value("username", ""), entry.value("password", "")};
}

Login login_in(const fs::path& file, const ImageName& name) {
  const Json settings = read_settings(file);
  for (const auto& [key, helper] : optional_field<Json::object_t>(settings, "credHelpers")) {
    if (normal_key(key) == name.host) return ask_helper(helper.get<std::string>(), name);
  }
  if (const auto store = optional_field<std::string>(settings, "credsStore"); !store.empty()) {
    if (Login login = ask_helper(store, name); login.kind != Login::Kind::none) return login;
  }
  Json best;
  size_t longest = 0;
  for (const auto& [key, entry] : optional_field<Json::object_t>(settings, "auths")) {
    if (!covers(normal_key(key), name) || normal_key(key).size() <= longest) continue;
    longest = normal_key(key).size();
    best = entry;
  }
  return stored_login(best);
}

/// Each mirror with the prefix that it replaces.
std::vector<std::pair<std::string, std::string>> configured_mirrors() {
  std::vector<std::pair<std::string, std::string>> mirrors;
  for (const std::string& pair : split(environment("CUDAIMG_REGISTRY_MIRRORS"), ", ")) {
    mirrors.emplace_back(cut(pair, '='));
  }
  const fs::path own = user_containers() / "registries.conf";
  const fs::path file = path_variable("CONTAINERS_REGISTRIES_CONF",
                                      readable(own) ? own : "/etc/containers/registries.conf");
  if (readable(file)) {
    const toml::table settings = with_context(fmt::format("cannot read `{}`", file.string()),
                                              [&] { return toml::parse(read_text(file)); });
    for (size_t i = 0; const auto registry = settings["registry"][i]; ++i) {
      for (size_t j = 0; const auto mirror = registry["mirror"][j]; ++j) {
        mirrors.emplace_back(registry["prefix"].value_or(registry["location"].value_or("")),
                             mirror["location"].value_or(""));
      }
    }
  }
  for (const std::string& url :
       optional_field<Strings>(read_settings("/etc/docker/daemon.json"), "registry-mirrors")) {
    mirrors.emplace_back(ImageName::kDockerHub, normal_key(url));
  }
  return mirrors;
}

}  // namespace

Login find_login(const ImageName& name) {
  if (const std::string place = environment("CUDAIMG_REGISTRY");
      !place.empty() && covers(normal_key(place), name)) {
    return {Login::Kind::password, environment("CUDAIMG_REGISTRY_USER"),
            environment("CUDAIMG_REGISTRY_PASSWORD")};
  }
  const fs::path runtime = path_variable("XDG_RUNTIME_DIR", {});
  const fs::path podman = runtime.empty() ? fmt::format("/run/containers/{}/auth.json", getuid())
                                          : (runtime / "containers/auth.json").string();
  for (const fs::path& file :
       {path_variable("REGISTRY_AUTH_FILE", podman), user_containers() / "auth.json",
        path_variable("DOCKER_CONFIG", home_directory() / ".docker") / "config.json"}) {
    Login login = with_context(fmt::format("cannot take a login from `{}`", file.string()),
                               [&] { return login_in(file, name); });
    if (login.kind != Login::Kind::none) return login;
  }
  return {};
}

std::string private_authorities(const std::string& host) {
  std::string certificates;
  for (const fs::path& directory :
       {user_containers(), fs::path("/etc/containers"), fs::path("/etc/docker")}) {
    if (!readable(directory / "certs.d" / host)) continue;
    for (const fs::directory_entry& file : fs::directory_iterator(directory / "certs.d" / host)) {
      if (file.path().extension() == ".crt") certificates += read_file(file) + "\n";
    }
  }
  return certificates;
}

std::vector<ImageName> with_mirrors(const ImageName& name) {
  std::vector<ImageName> names;
  for (const auto& [prefix, mirror] : configured_mirrors()) {
    if (covers(prefix, name))
      names.push_back(ImageName::parse(mirror + name.str().substr(prefix.size())));
  }
  names.push_back(name);
  return names;
}

}  // namespace cudaimg
