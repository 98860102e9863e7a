#include "sandbox/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "archive/root_writer.h"
#include "sandbox/log_follower.h"

namespace cudaimg {
namespace {

/// /dev is the sandbox's own, so what is mounted below it leaves no trace.
const std::string kPrivate = "/dev/cudaimg/";

/// Gives the sandbox the host's name resolution, proxies and certificate authorities.
void connect(Sandbox& sandbox) {
  for (const char* path : {"/etc/hosts", "/etc/resolv.conf"}) {
    if (fs::exists(path)) sandbox.binds.push_back({path, path});
  }
  for (const char* name :
       {"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    if (!environment(name).empty()) sandbox.env.emplace(name, environment(name));
  }
  if (const fs::path authorities = environment("SSL_CERT_FILE"); fs::is_regular_file(authorities)) {
    sandbox.binds.push_back({authorities, kPrivate + "ca.pem"});
    for (const char* name :
         {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"})
      sandbox.env.emplace(name, kPrivate + "ca.pem");
  }
}

/// The first errors, which a build tool buries under its own traceback, and then the end.
std::string excerpt(const std::string& log) {
  constexpr size_t kErrorLines = 12;
  constexpr size_t kLastLines = 12;
  constexpr size_t kWidth = 300;
  Strings lines = split(log, "\r\n");
  for (std::string& line : lines) line.resize(std::min(line.size(), kWidth));
  const auto end = lines.end() - static_cast<long>(std::min(lines.size(), kLastLines));
  const auto first = std::find_if(lines.begin(), end, [](const std::string& line) {
    return std::ranges::any_of(
        std::array{": error", ": fatal error", "undefined reference", "nvcc fatal", "CMake Error",
                   "cannot find -l"},
        [&](const char* mark) { return line.find(mark) != std::string::npos; });
  });
  Strings shown(first, first + std::min<long>(end - first, kErrorLines));
  if (end - first > long{kErrorLines}) shown.emplace_back("...");
  shown.insert(shown.end(), end, lines.end());
  return last_lines(join(shown, "\n"), shown.size());
}

}  // namespace

Stage::Stage(std::span<const Layer> layers, Workspace& workspace)
    : cache_(workspace.cache()), scratch_(cache_.scratch()) {
  const LayerStack& stack = stack_.emplace(layers, false, workspace);
  try {
    root_ = Root(overlay_.emplace(stack.directories(), scratch_.path()).view());
    assign_owners(stack.entries());
  } catch (const OverlayError&) {
    copy(layers);
  }
}

Stage::Stage(std::span<const Layer> layers, const Cache& cache)
    : cache_(cache), scratch_(cache_.scratch()) {
  copy(layers);
}

void Stage::copy(std::span<const Layer> layers) {
  const UnpackedLayers unpacked = UnpackedLayers::into(scratch_.path(), layers, false);
  root_ = unpacked.root();
  assign_owners(unpacked.entries());
}

void Stage::assign_owners(const std::map<std::string, Entry>& entries) {
  for (const auto& [path, entry] : entries) {
    const bool linked = entry.type == EntryType::hard_link;
    const bool unusual = linked || RootWriter::opened_mode(entry) != entry.mode;
    if (!unusual && entry.owner == Owner{}) continue;
    // A later layer may have deleted it, and put a link in the place of its directory.
    if (root_.resolve(parent_of(path)) != parent_of(path)) continue;
    if (!linked) owners_.assign(root_.place_of(path), entry.owner);
    if (unusual) unusual_.push_back(entry);
  }
}

/// An overlay parts hard links when one is written to. The layer must not tell if there was one.
void Stage::separate(const fs::path& link) {
  struct stat status {};
  if (lstat(link.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const Owner owner = owners_.owner_of(link, status);
  const auto directory_time = fs::last_write_time(link.parent_path());
  const TempPath copy(link.parent_path());
  fs::copy_file(link, copy.path());
  fs::last_write_time(copy.path(), fs::last_write_time(link));
  fs::rename(copy.path(), link);
  fs::last_write_time(link.parent_path(), directory_time);
  if (owner != Owner{}) owners_.assign(link, owner);
}

ChangeCapture Stage::watch() {
  for (const Entry& entry : unusual_) {
    if (stack_ && entry.type == EntryType::hard_link) separate(root_.place_of(entry.path));
  }
  std::for_each(unusual_.rbegin(), unusual_.rend(), [&](const Entry& entry) {
    const fs::path place = root_.place_of(entry.path);
    const fs::file_status status = fs::symlink_status(place);
    if (entry.type == EntryType::hard_link || !fs::exists(status) || fs::is_symlink(status)) return;
    fs::permissions(place, fs::perms(entry.mode));
    // An ordinary user can no longer read its mark.
    if (entry.owner != Owner{}) owners_.assign(place, entry.owner);
  });
  return {root_.directory(),
          [this](const fs::path& path, const struct stat& status) {
            return owners_.owner_of(path, status);
          },
          stack_ ? &*stack_ : nullptr};
}

void Stage::run(const Command& command) {
  const File nothing = File::open("/dev/null");
  LogFollower log(command.secrets);
  Sandbox sandbox{.root = overlay_ ? overlay_->mount_point() : root_.directory(),
                  .binds = command.binds,
                  .command = command.arguments,
                  .env = command.env,
                  .workdir = command.workdir,
                  .input = nothing.fd(),
                  .output = log.fd(),
                  .errors = log.fd(),
                  .owners = &owners_,
                  .network = command.network,
                  .overlay = overlay_ ? &*overlay_ : nullptr};
  for (const auto& [name, value] : command.secrets.values()) {
    sandbox.binds.push_back(
        {.source = {}, .target = "/run/secrets/" + name, .content = value, .secret = true});
    sandbox.env[name] = trim(value);
  }
  // apt notices that the sandbox has no other user to switch to.
  sandbox.binds.push_back(
      {.source = {}, .target = kPrivate + "apt.conf", .content = "APT::Sandbox::User \"root\";\n"});
  sandbox.env.insert(
      {{"APT_CONFIG", kPrivate + "apt.conf"}, {"DEBIAN_FRONTEND", "noninteractive"}});
  sandbox.env.merge(build_environment());
  if (command.network) connect(sandbox);

  std::vector<fs::path> mount_points;
  for (Bind& bind : sandbox.binds) {
    // A link to a missing place, as /etc/resolv.conf often is, cannot be mounted on.
    if (!bind.target.starts_with("/dev/")) bind.target = "/" + root_.resolve(bind.target);
    for (std::string path = bind.target; !root_.has(path); path = parent_of(path))
      mount_points.push_back(root_.locate(path));
  }
  const int status = run_in_sandbox(sandbox);
  const std::string output = log.finish();
  std::error_code in_use;
  for (const fs::path& path : mount_points) fs::remove(path, in_use);
  if (status == 0) return;

  const std::string printed = without_credentials(command.secrets.masked(output));
  const fs::path kept = cache_.log_path(Digest::of(printed));
  write_file(kept, printed);
  throw PlacedError(
      Error(fmt::format("{} exited with status {}:{}", command.title, status, excerpt(printed)),
            "the whole log is " + kept.string()),
      command.where);
}

}  // namespace cudaimg
