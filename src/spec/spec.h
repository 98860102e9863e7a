#pragma once

#include "cuda/request.h"
#include "os/repository.h"
#include "python/request.h"
#include "spec/base.h"
#include "spec/steps.h"

namespace cudaimg {

/// The spec's `verify:`.
struct VerifyRequest {
  std::vector<Located<fs::path>> kernels;  ///< Absolute.
  Strings imports;
  Strings run;    ///< Shell commands.
  Strings allow;  ///< The ids of findings.
};

/// A checked spec of one image. docs/spec.md describes the fields.
struct Spec {
  fs::path file;
  fs::path directory;  ///< Absolute. Paths in the spec are relative to it.
  std::string name;
  Platform platform;
  /// Tells it from the file's other images, in the lock and in messages. Empty if there are none.
  std::string label;
  Located<Base> base;
  CudaRequest cuda;
  std::optional<Located<Version>> python;
  std::vector<Located<std::string>> packages;
  OsRepositories repositories;
  std::optional<CudaInstaller> installer;
  Strings conda;
  PipRequest pip;
  std::vector<FileCopy> files;
  BuildRequest build;
  std::vector<Step> run;
  VerifyRequest verify;

  Variables env;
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
  bool needs_python() const { return python || !pip.lines.empty() || pip.from; }
  /// Whether it needs compilers for more than its source packages.
  bool compiles() const { return !build.run.empty() || !verify.kernels.empty(); }
  /// Those of `files` and of `build.files`.
  std::vector<FileCopy::Download> downloads() const;
  fs::path lock_file() const { return fs::path(file).replace_extension(".lock"); }
};

class Value;

/// The keys that describe an image.
const Strings& spec_keys();

/// A spec for each of the document's `platforms`. Throws InvalidInput, which points at the line,
/// for anything that is wrong or cannot work.
std::vector<Spec> read_specs(const Value& document, const fs::path& file,
                             const std::string& variant);

}  // namespace cudaimg
