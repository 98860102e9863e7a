#include "run/container.h"

#include <algorithm>

#include "cuda/home.h"
#include "oci/unpack.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

std::string driver_library_path(const fs::path& library) {
  return "/" + kDriverHome + "/lib64/" + library.filename().string();
}

/// Other builders' layers may delete files, so they are unpacked together, in order. Each of
/// cudaimg's own gets a directory, which every image with that layer shares.
std::vector<std::span<const Layer>> unpack_groups(std::span<const Layer> layers) {
  size_t together = layers.size();
  while (together > 1 && layers[together - 1].stands_alone()) --together;
  std::vector groups = {layers.first(together)};
  for (size_t i = together; i < layers.size(); ++i) groups.push_back(layers.subspan(i, 1));
  return groups;
}

}  // namespace

Container::Container(const Image& image, std::optional<HostDriver> driver, Workspace& workspace)
    : image_(image), driver_(std::move(driver)), cache_(workspace.cache()) {
  const auto groups = unpack_groups(image.layers);
  stack_.assign(groups.size(), Root({}));
  parallel_for(groups.size(), groups.size(), [&](size_t i) {
    // This downloads the layers, or checks them: an earlier unpacking must not hide damage.
    parallel_for(groups[i].size(), Workspace::kConnections, [&](size_t j) { groups[i][j].file(); });
    workspace.processors().run(groups[i].empty() ? 0 : groups[i].front().blob.size, [&] {
      stack_[i] = UnpackedLayers::cached(cache_, groups[i]).root();
    });
  });
}

const Root* Container::holder_of(std::string_view path) const {
  const auto top = std::find_if(stack_.rbegin(), stack_.rend(),
                                [&](const Root& root) { return root.has(path); });
  return top == stack_.rend() ? nullptr : &*top;
}

std::string Container::read(std::string_view path) const {
  return has(path) ? read_or_empty(*holder_of(path), path) : std::string();
}

Sandbox Container::sandbox_for(const RunOptions& options) const {
  const RunConfig& config = image_.run;
  const Account account = find_account(config.user, read("etc/passwd"), read("etc/group"));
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
                  .errors = options.errors};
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
  const fs::path etc = root.locate("etc");
  fs::create_directories(etc);
  fs::permissions(etc, fs::perms(0755));
  const auto put = [&](const std::string& name, Bytes content) {
    write_file(etc / name, content);
    fs::permissions(etc / name, fs::perms(0644));
  };
  for (const std::string name : {"hosts", "resolv.conf"})
    put(name, read_or_empty(Root("/"), "etc/" + name));
  if (!driver_) return;
  LoaderCache loader(read(LoaderCache::kPath));
  for (const fs::path& library : driver_->libraries) loader.add(driver_library_path(library));
  put(name_of(LoaderCache::kPath), loader.serialize());
}

int Container::run(const RunOptions& options) const {
  Sandbox sandbox = sandbox_for(options);
  const TempPath scratch = cache_.scratch();
  try {
    const TempPath top = cache_.scratch();
    add_host_files(Root(top.path()));
    for (const Root& root : stack_) {
      std::erase(sandbox.layers, root.directory());  // An overlay takes a directory only once.
      sandbox.layers.push_back(root.directory());
    }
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

}  // namespace cudaimg
