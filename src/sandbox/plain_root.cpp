#include "sandbox/plain_root.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "archive/root_writer.h"

namespace cudaimg {
namespace {

void make_directory(const Root& root, const std::string& path, uint32_t mode = 0755) {
  if (!root.has(path))
    RootWriter(root).add({.path = root.resolve(path), .type = EntryType::directory, .mode = mode});
}

void copy_device(const fs::path& device, const fs::path& copy) {
  struct stat status {};
  if (stat(device.c_str(), &status) != 0 ||
      mknod(copy.c_str(), status.st_mode, status.st_rdev) != 0)
    throw_errno("make a copy of", device.native());
  fs::permissions(copy, fs::perms(status.st_mode & 0777U));
}

}  // namespace

PlainRoot::PlainRoot(const Sandbox& sandbox)
    : root_(fs::canonical(sandbox.root)), spare_(root_.directory().parent_path()) {
  // Others share a read-only root. cudaimg's own programs run in it, and write only to their binds.
  if (sandbox.read_only && sandbox.binds.empty()) return;
  fs::create_directory(spare_.path());
  if (sandbox.read_only) {
    using enum fs::copy_options;
    fs::copy(directory(), spare_ / "root", recursive | copy_symlinks | create_hard_links);
    root_ = Root(spare_ / "root");
  }
  try {
    furnish(sandbox);
  } catch (...) {
    restore();
    throw;
  }
}

void PlainRoot::furnish(const Sandbox& sandbox) {
  for (const char* name : {"dev", "proc"}) {
    make_directory(root_, name);
    vacate(name);
  }
  make_directory(root_, "proc/self/fd");
  make_directory(root_, "dev/shm", 01777);
  for (const auto& [link, target] : kDeviceLinks) fs::create_symlink(target, root_.locate(link));
  for (const Bind& bind : binds_with_devices(sandbox)) {
    if (bind.source == "/sys") continue;  // It has a stand-in.
    // A build's directories are scratch ones, on the root's file system. The user's must stay put.
    if (sandbox.purpose == Sandbox::Purpose::run && !fs::is_character_file(bind.source) &&
        (bind.writable || fs::is_directory(bind.source))) {
      throw Error(fmt::format("this host allows no mounts, so `{}` cannot be a volume",
                              bind.source.string()),
                  kSandboxRemedy);
    }
    add(bind);
  }
  make_directory(root_, sandbox.workdir);
}

void PlainRoot::add(const Bind& bind) {
  const fs::path place = vacate(bind.target);
  if (bind.source.empty()) {
    // A kill would leave a secret behind, so the file has only its size, and a stand-in.
    File::create(place, 0400)
        .write(bind.secret ? std::string(bind.content.size(), '*') : bind.content);
  } else if (fs::is_directory(bind.source)) {
    fs::rename(bind.source, place);
    places_.back().moved_from = bind.source;
  } else if (fs::is_character_file(bind.source)) {
    copy_device(bind.source, place);
  } else {
    fs::copy_file(bind.source, place);
  }
}

fs::path PlainRoot::vacate(const std::string& path) {
  const std::string resolved = root_.resolve(path);
  make_directory(root_, parent_of(resolved));
  fs::path place = directory() / resolved;
  if (fs::exists(place)) fs::rename(place, aside(places_.size()));
  places_.push_back({resolved, {}});
  return place;
}

void PlainRoot::restore() noexcept {
  for (; !places_.empty(); places_.pop_back()) {
    const auto& [path, moved_from] = places_.back();
    try {
      // The command may have put links on the way, or in its place.
      const fs::path place = root_.place_of(path);
      if (!moved_from.empty() && fs::is_directory(fs::symlink_status(place)))
        fs::rename(place, moved_from);
      fs::remove_all(place);
      fs::rename(aside(places_.size() - 1), place);
    } catch (const std::exception&) {
      continue;  // Nothing was there, or the command has removed its directory.
    }
  }
}

}  // namespace cudaimg
