#pragma once

#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

struct Instruction {
  struct HereDocument {
    std::string name;
    std::string body;
    bool expands = true;
  };

  std::string keyword;  ///< In lowercase.
  Strings flags;        ///< Such as "--from=build".
  std::string text;     ///< What follows the flags, with continued lines joined.
  std::vector<HereDocument> documents;
  Location where;  ///< Its `text` is the whole instruction.

  /// The arguments, if they are written as a JSON list.
  std::optional<Strings> list() const;
  /// What a RUN gives its shell, with any here-documents.
  std::string script() const;
  /// The shell that a here-document asks for.
  std::optional<Strings> own_shell() const;
};

std::vector<Instruction> parse_dockerfile(const fs::path& file);

}  // namespace cudaimg
