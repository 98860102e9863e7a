#pragma once

#include <yaml-cpp/yaml.h>

namespace cudaimg {

/// The text is valid YAML, but has a second document or passes a limit.
struct RefusedYaml : YAML::Exception {
  using YAML::Exception::Exception;
};

/// The one document in `text`, which is measured before it is built. Throws YAML::Exception.
YAML::Node load_yaml(const std::string& text);

}  // namespace cudaimg
