#pragma once

#include "base/text.h"

namespace cudaimg {

/// What the parser knows about a command, for the shells and the man page.
struct Usage {
  struct Option {
    Strings names;  ///< With their dashes; or a positional argument's, without any.
    std::string description;
    std::string value = {};  ///< "FILE" or "gzip|zstd"; empty for a flag.
    Strings choices = {};

    bool takes_value() const { return !value.empty(); }
    bool is_positional() const { return !names.at(0).starts_with('-'); }
  };

  std::string name;
  std::string description;
  std::vector<Option> options = {};
  std::vector<Usage> commands = {};
};

std::string bash_completions(const Usage& program);
std::string zsh_completions(const Usage& program);
std::string fish_completions(const Usage& program);
std::string man_page(const Usage& program);

}  // namespace cudaimg
