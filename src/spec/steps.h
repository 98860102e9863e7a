#pragma once

#include <optional>
#include <variant>

#include "base/digest.h"
#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

class Fields;
class Value;

/// In the order in which they were typed.
using Variables = std::vector<std::pair<std::string, std::string>>;

/// An item of `files:`.
struct FileCopy {
  struct Download {
    std::string url;
    std::optional<Digest> sha256;
  };
  /// An absolute path, or a download.
  std::variant<fs::path, Download> from;
  /// Absolute. A directory's content goes in it; a file becomes it, unless `into` is set or it is a
  /// directory.
  std::string to;
  bool into = false;
  bool unpack = false;
  Strings exclude = {};
  std::optional<uint32_t> mode = {};
  std::optional<Located<std::string>> owner = {};
  Location where = {};
};

/// An item of `run:`.
struct Step {
  Located<std::string> command;
  bool network = false;
  Strings secrets = {};
};

/// The spec's `build:`. Python source packages are built with its `packages` and `env` too.
struct BuildRequest {
  /// Where `source` is, and where the steps start.
  static constexpr const char* kDirectory = "/src";

  struct Kept {
    Located<std::string> from;  ///< Absolute.
    std::string to;
  };

  std::vector<Located<std::string>> packages;
  Variables env;
  std::vector<FileCopy> files;  ///< `source` is the first.
  std::vector<Step> run;
  std::vector<Kept> keep;
};

// `directory` is the spec's. Those that take Fields read the key that they are named after.

std::vector<FileCopy> read_files(const Fields& fields, const fs::path& directory);
std::vector<Step> read_steps(const Fields& fields);
std::vector<Located<std::string>> read_packages(const Fields& fields);
BuildRequest read_build(const Value& value, const fs::path& directory);
Variables read_variables(const Value& value);
Located<std::string> read_user(const Value& value);
/// A file or directory that exists.
Located<fs::path> read_local_path(const Value& value, const fs::path& directory);

}  // namespace cudaimg
