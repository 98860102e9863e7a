#pragma once

#include "archive/entry.h"
#include "base/text.h"
#include "base/version.h"
#include "store/file_pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// Where an image's conda packages are.
inline const std::string kCondaPrefix = "opt/conda";

/// A .conda or .tar.bz2 file.
class CondaPackage {
 public:
  /// Fetches it: from its locked address, or else from this host's mirror.
  CondaPackage(const FilePin& pin, Workspace& workspace);

  /// Its files as they are packed.
  void read(const EntrySink& sink) const;
  /// Its files as installed in kCondaPrefix, with their prefixes replaced and a record in
  /// conda-meta. `python` decides where a noarch package's go.
  void install(const Version& python, const EntrySink& sink) const;
  /// The .dist-info and .egg-info names in it, without that ending: NAME-VERSION.
  Strings distributions() const;

 private:
  std::string cannot_unpack() const;
  /// Passes on the entries of the tar file whose name starts with `part`, or of the only one.
  void read_part(std::string_view part, const EntrySink& sink) const;
  /// The small files of info/, by name.
  std::map<std::string, std::string> info() const;

  FilePin pin_;
  fs::path file_;
  const Cache& cache_;
};

}  // namespace cudaimg
