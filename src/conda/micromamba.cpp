#include "conda/micromamba.h"

#include <nlohmann/json.hpp>

namespace cudaimg {

CommandResult run_micromamba(Strings arguments, const Environment& variables) {
  const auto program = find_program("micromamba");
  if (!program) {
    throw Error(
        "micromamba, which resolves conda-forge's packages, is neither beside cudaimg nor on PATH",
        "install micromamba");
  }
  arguments.insert(arguments.begin(), *program);
  return run_command({.arguments = arguments, .extra_environment = variables});
}

std::string at_configured_mirror(const std::string& url) {
  using Json = nlohmann::json;
  const CommandResult result = run_micromamba(
      {"config", "list", "--json", "channel_alias", "custom_channels", "mirrored_channels"});
  const Json settings = Json::parse(result.out, nullptr, false);
  if (!settings.is_object()) throw Error("micromamba cannot list its settings");
  const auto setting = [&](const std::string& path, const std::string& otherwise) {
    std::string value = settings.value(Json::json_pointer(path), otherwise);
    while (value.ends_with('/')) value.pop_back();
    return value;
  };
  const std::string server =
      setting("/custom_channels/" + kCondaChannel, setting("/channel_alias", ""));
  const std::string channel =
      setting("/mirrored_channels/" + kCondaChannel + "/0", server + "/" + kCondaChannel);
  // micromamba shows stars in place of a password.
  return without_credentials(channel) + url.substr(url.rfind('/', url.rfind('/') - 1));
}

}  // namespace cudaimg
