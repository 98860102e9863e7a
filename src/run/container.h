#pragma once

#include "archive/root.h"
#include "oci/image.h"
#include "oci/stack.h"
#include "run/driver.h"
#include "sandbox/sandbox.h"
#include "store/workspace.h"

namespace cudaimg {

struct RunOptions {
  Strings command;
  Environment env = {};
  std::vector<Bind> volumes = {};
  std::string workdir = {};
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
  unsigned time_limit = 0;  ///< As a sandbox takes it.
};

/// An image, unpacked in the cache and ready to run.
class Container {
 public:
  /// Throws Error with Exit::faulty_image if a layer is damaged.
  Container(const Image& image, std::optional<HostDriver> driver, Workspace& workspace);

  bool has(std::string_view path) const { return stack_.has(path); }

  /// Runs a command as the image's user and with its environment. Of the host, it sees the driver,
  /// the network and `volumes`. What it writes elsewhere is thrown away. Returns its exit status.
  int run(const RunOptions& options) const;

  struct Captured {
    int status;          ///< 127 if the command could not be started.
    std::string output;  ///< Both streams.
  };
  /// Runs a test in that way. Throws if the user interrupts it, since that is no result.
  Captured capture(const Strings& command, unsigned time_limit = 0) const;

 private:
  Sandbox sandbox_for(const RunOptions& options) const;
  void add_host_files(const Root& root) const;

  const Image& image_;
  std::optional<HostDriver> driver_;
  const Cache& cache_;
  LayerStack stack_;
};

}  // namespace cudaimg
