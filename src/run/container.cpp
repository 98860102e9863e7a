#include "run/container.h"

#include <csignal>

#include "archive/root_writer.h"
#include "cuda/home.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

std::string driver_library_path(const fs::path& library) {
  return "/" + kDriverHome + "/lib64/" + library.filename().string();
}

}  // namespace

Container::Container(const Image& image, std::optional<HostDriver> driver, Workspace& workspace)
    : image_(image),
      driver_(image.platform == Platform::host() ? std::move(driver) : std::nullopt),
      cache_(workspace.cache()),
      stack_(image.layers, geteuid() == 0 && image.platform == Platform::host(), workspace) {}

Sandbox Container::sandbox_for(const RunOptions& options) const {
  const RunConfig& config = image_.run;
  const Account account =
      find_account(config.user, stack_.read("etc/passwd"), stack_.read("etc/group"));
  const std::string& workdir = options.workdir.empty() ? config.workdir : options.workdir;
  Sandbox sandbox{.purpose = Sandbox::Purpose::run,
                  .root = {},
                  .binds = {{"/sys", "/sys", false}},
                  .command = options.command,
                  .env = options.env,
                  .workdir = workdir.empty() ? "/" : workdir,
                  .user = account.owner,
                  .groups = account.groups,
                  .output = options.output,
                  .errors = options.errors,
                  .platform = image_.platform,
                  .time_limit = options.time_limit};
  // The first value of a variable stays.
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "TERM"}) {
    if (const char* value = std::getenv(name)) sandbox.env.emplace(name, value);
  }
  sandbox.env.insert(config.env.begin(), config.env.end());
  sandbox.env.emplace("HOME", account.home);
  sandbox.env.emplace("PATH", kDefaultPath);

  if (driver_) {
    for (const fs::path& library : driver_->libraries) {
      sandbox.binds.push_back({library, driver_library_path(library)});
    }
    for (const fs::path& program : driver_->programs) {
      sandbox.binds.push_back({program, "/" + kDriverHome + "/bin/" + program.filename().string()});
    }
    for (const fs::path& device : driver_->devices) sandbox.binds.push_back({device, device, true});
  }
  sandbox.binds.insert(sandbox.binds.end(), options.volumes.begin(), options.volumes.end());
  return sandbox;
}

/// Writes the host's name resolution, and a loader cache that knows the driver.
void Container::add_host_files(const Root& root) const {
  RootWriter writer(root);
  for (const char* path : {"etc/hosts", "etc/resolv.conf"})
    writer.add_file(path, read_or_empty(Root("/"), path));
  if (!driver_) return;
  LoaderCache loader(stack_.read(LoaderCache::kPath), image_.platform);
  for (const fs::path& library : driver_->libraries) loader.add(driver_library_path(library));
  writer.add_file(LoaderCache::kPath, loader.serialize());
}

int Container::run(const RunOptions& options) const {
  Sandbox sandbox = sandbox_for(options);
  const TempPath scratch = cache_.scratch();
  try {
    const TempPath top = cache_.scratch();
    add_host_files(Root(top.path()));
    sandbox.layers = stack_.directories();
    if (sandbox.layers.empty()) throw OverlayError("the layers cannot be stacked");
    sandbox.layers.push_back(top.path());
    sandbox.root = scratch.path();
    return run_in_sandbox(sandbox);
  } catch (const OverlayError&) {
    // As on NFS, or inside another overlay. A private copy works everywhere.
    const Root copy = UnpackedLayers::into(scratch.path(), image_.layers).root();
    add_host_files(copy);
    sandbox.layers.clear();
    sandbox.root = copy.directory();
    return run_in_sandbox(sandbox);
  }
}

Container::Captured Container::capture(const Strings& command, unsigned time_limit) const {
  const File log = File::in_memory();
  int status = 127;
  try {
    status =
        run({.command = command, .output = log.fd(), .errors = log.fd(), .time_limit = time_limit});
  } catch (const CommandNotStarted& error) {
    log.write(error.what());
  }
  // While a container runs, Ctrl-C reaches only the container.
  if (status == 128 + SIGINT) std::raise(SIGINT);
  throw_if_cancelled();
  return {status, log.read_all()};
}

}  // namespace cudaimg
