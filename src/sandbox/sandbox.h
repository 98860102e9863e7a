#pragma once

#include <unistd.h>

#include <array>

#include "archive/entry.h"
#include "base/platform.h"
#include "base/process.h"
#include "sandbox/system_calls.h"

namespace cudaimg {

class Overlay;
class VirtualOwners;

inline constexpr const char* kDefaultPath =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

inline constexpr std::string_view kBuildHost = "localhost";

/// The links in every sandbox's /dev, with their targets.
inline constexpr std::array kDeviceLinks = {
    std::pair("/dev/fd", "/proc/self/fd"), std::pair("/dev/stdin", "fd/0"),
    std::pair("/dev/stdout", "fd/1"), std::pair("/dev/stderr", "fd/2"),
    std::pair("/dev/ptmx", "pts/ptmx")};

inline constexpr const char* kSandboxRemedy =
    "allow user namespaces: on Ubuntu, `sudo sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, --privileged";

/// Shows a file or directory of the host inside the sandbox.
struct Bind {
  fs::path source;
  std::string target;
  bool writable = false;
  /// Without a `source`, the file is made, with this in it.
  std::string content = {};
  bool secret = false;  ///< Whether `content` must never be on disk.
};

/// A process with its own root, /proc, /dev and process ids. It ends when cudaimg does.
struct Sandbox {
  enum class Purpose {
    /// A step of a build, which must behave alike for every user and host: as root, with a fixed
    /// host name, and without network unless it asks.
    build,
    /// The user's own program: on the host's network, and with real ids if cudaimg runs as root.
    run,
  };

  Purpose purpose = Purpose::build;
  fs::path root;
  bool read_only = false;
  /// If there are any, these directories (lowest first) are the root file system, and `root` is an
  /// empty directory that receives the changes.
  std::vector<fs::path> layers = {};
  std::vector<Bind> binds = {};

  Strings command = {};
  Environment env = {};
  std::string workdir = "/";
  Owner user = {};
  std::vector<uint32_t> groups = {};
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
  /// If set, receives the command's changes of ownership.
  VirtualOwners* owners = nullptr;
  /// Whether a build's step gets the host's network.
  bool network = false;
  /// If set, `root` is its mount point.
  const Overlay* overlay = nullptr;
  /// Of the user's program. That of a build's step is known by the root's files.
  Platform platform = {};
  /// Unless it is 0, the command is killed after so many seconds.
  unsigned time_limit = 0;
};

/// Its binds, after the host's harmless devices.
std::vector<Bind> binds_with_devices(const Sandbox& sandbox);

/// How a sandbox is kept apart from the host.
enum class SandboxMode {
  /// Only root's `run` uses these without a user namespace.
  namespaces,
  user_namespaces,
  /// For root where namespaces are denied, as in a Docker container.
  chroot,
};

/// The best that this host allows. Throws, with the remedy, if it allows none.
SandboxMode sandbox_mode(Sandbox::Purpose purpose);

/// Directories that stay mounted as one, for several sandboxes and for cudaimg itself.
class Overlay {
 public:
  /// `layers` are lowest first, and the empty directory `scratch` receives the changes. Throws
  /// OverlayError.
  Overlay(const std::vector<fs::path>& layers, const fs::path& scratch);

  /// Where a sandbox finds the result, and where this process does.
  const fs::path& mount_point() const { return mount_point_; }
  fs::path view() const { return path_of(root_); }
  /// Moves a single-threaded process into the namespaces that hold the mount.
  bool enter() const;

 private:
  fs::path mount_point_;
  File root_;
  File user_namespace_;
  File mount_namespace_;
};

/// The kernel would not stack `layers`. The cache's file system may not support it.
struct OverlayError : Error {
  using Error::Error;
};

/// The sandbox was set up, but its command could not be started.
struct CommandNotStarted : Error {
  using Error::Error;
};

/// Returns the command's exit status.
int run_in_sandbox(Sandbox sandbox);

/// The fixed variables of a build's steps.
Environment build_environment();

/// Runs a step of a build in that environment, to which `sandbox.env` adds. Its standard
/// streams are captured unless `sandbox` redirects them. Returns what it printed; a failure throws,
/// with the end of that.
std::string run_build_step(Sandbox sandbox);

}  // namespace cudaimg
