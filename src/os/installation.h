#pragma once

#include "archive/compressor.h"
#include "os/pin.h"
#include "sandbox/stage.h"

namespace cudaimg {

/// What the bytes of a layer with these packages depend on, apart from the layers below it.
Strings os_layer_inputs(const OsPins& pins);

/// A local file that holds a package, from the first of `mirrors` that has it.
fs::path fetch_package(const std::string& name, const OsPin& pin, const Strings& mirrors,
                       Workspace& workspace);

/// Runs a package manager in a scratch root, and captures what that changes.
class Installation {
 public:
  /// `base` is the layers to start from, if any.
  Installation(std::span<const Layer> base, Workspace& workspace);

  const Root& root() const { return stage_.root(); }
  /// The directory that commands see as /tmp. This path holds while one runs, though a chroot then
  /// has the directory moved into its root.
  fs::path staging() const { return path_of(staging_directory_); }

  /// Calls `prepare` with each package's name, in parallel and the largest first.
  void for_each(const OsPins& pins, const std::function<void(const std::string&)>& prepare) const;

  void run(const Strings& command, Environment env = {});
  /// `name` is its path in layers/.
  void run_script(std::string_view name);
  Layer finish(Compression compression);

 private:
  Workspace& workspace_;
  TempPath staging_;
  File staging_directory_ = File::open(staging_.path());
  Stage stage_;
  std::optional<ChangeCapture> changes_;
};

}  // namespace cudaimg
