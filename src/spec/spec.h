#pragma once

#include "cuda/request.h"
#include "python/request.h"
#include "spec/base.h"

namespace cudaimg {

/// A checked spec. docs/spec.md describes the fields.
struct Spec {
  fs::path file;
  fs::path directory;  ///< Absolute. Paths in the spec are relative to it.
  std::string name;
  Located<Base> base;
  CudaRequest cuda;
  std::optional<Located<Version>> python;
  std::vector<Located<std::string>> packages;
  PipRequest pip;

  std::vector<std::pair<std::string, std::string>> env;  ///< In order.
  std::optional<Located<std::string>> user;
  std::optional<std::string> workdir;
  std::optional<Strings> entrypoint;
  std::optional<Strings> cmd;
  Annotations labels;

  /// Null for an image base.
  const DebianRelease* debian() const {
    const auto* release = std::get_if<const DebianRelease*>(&base.value);
    return release == nullptr ? nullptr : *release;
  }
  bool needs_python() const { return python || !pip.lines.empty(); }
  fs::path lock_file() const { return fs::path(file).replace_extension(".lock"); }
};

/// Throws InvalidInput, which points at the line, for anything that is wrong or cannot work.
Spec load_spec(const fs::path& file);

}  // namespace cudaimg
