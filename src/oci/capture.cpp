#include "oci/capture.h"

#include <linux/capability.h>
#include <sys/xattr.h>

#include <array>
#include <set>

namespace cudaimg {
namespace {

/// File capabilities, without the id of the user namespace that set them.
std::map<std::string, std::string> capabilities_of(const File& file) {
  constexpr const char* kName = "security.capability";
  std::array<char, XATTR_CAPS_SZ_3> stored{};
  if (fgetxattr(file.fd(), kName, stored.data(), stored.size()) < ssize_t{XATTR_CAPS_SZ_2})
    return {};
  std::string value(stored.data(), XATTR_CAPS_SZ_2);
  value[3] = VFS_CAP_REVISION_2 >> VFS_CAP_REVISION_SHIFT;
  return {{kName, value}};
}

class Capture {
 public:
  Capture(const std::function<Owner(const struct stat&)>& owner_of, LayerWriter& layer)
      : owner_of_(owner_of), layer_(layer) {}

  void add_children(const fs::path& directory, const std::string& prefix) {
    std::set<std::string> names;
    for (const auto& child : fs::directory_iterator(directory)) {
      names.insert(child.path().filename());
    }
    for (const std::string& name : names) add(directory / name, prefix + name);
  }

 private:
  void add(const fs::path& source, const std::string& path) {
    struct stat status {};
    if (lstat(source.c_str(), &status) != 0) throw_errno("examine", source.native());
    Entry entry{.path = path, .mode = status.st_mode & 07777U, .owner = owner_of_(status)};
    if (S_ISREG(status.st_mode)) return add_file(source, status, entry);
    if (S_ISDIR(status.st_mode)) {
      entry.type = EntryType::directory;
      layer_.add(entry);
      fs::permissions(source, fs::perms::owner_all, fs::perm_options::add);
      add_children(source, path + "/");
    } else if (S_ISLNK(status.st_mode)) {
      entry.type = EntryType::symlink;
      entry.target = fs::read_symlink(source);
      layer_.add(entry);
    } else if (S_ISFIFO(status.st_mode)) {
      entry.type = EntryType::fifo;
      layer_.add(entry);
    }
  }

  void add_file(const fs::path& source, const struct stat& status, Entry entry) {
    if (status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace(status.st_ino, entry);
      if (!is_new) {
        entry.type = EntryType::hard_link;
        entry.target = first->second.path;
        entry.mode = first->second.mode;
        return layer_.add(entry);
      }
    }
    if ((status.st_mode & S_IRUSR) == 0) {
      fs::permissions(source, fs::perms::owner_read, fs::perm_options::add);
    }
    const File file = File::open(source);
    entry.size = file.size();
    entry.xattrs = capabilities_of(file);
    layer_.add(entry, [&](const Sink& sink) { file.stream(sink); });
  }

  const std::function<Owner(const struct stat&)>& owner_of_;
  LayerWriter& layer_;
  std::map<ino_t, Entry> linked_;
};

}  // namespace

void capture_tree(const fs::path& directory,
                  const std::function<Owner(const struct stat&)>& owner_of, LayerWriter& layer) {
  Capture(owner_of, layer).add_children(directory, "");
}

}  // namespace cudaimg
