#include "oci/capture.h"

#include <linux/capability.h>
#include <sys/xattr.h>

#include <array>

#include "archive/root_writer.h"
#include "oci/stack.h"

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

/// Nothing for what a layer does not hold: devices and sockets.
std::optional<EntryType> type_of(mode_t mode) {
  if (S_ISREG(mode)) return EntryType::file;
  if (S_ISDIR(mode)) return EntryType::directory;
  if (S_ISLNK(mode)) return EntryType::symlink;
  if (S_ISFIFO(mode)) return EntryType::fifo;
  return std::nullopt;
}

}  // namespace

ChangeCapture::ChangeCapture(fs::path directory, OwnerOf owner_of, const LayerStack* original)
    : directory_(std::move(directory)), owner_of_(std::move(owner_of)), original_(original) {
  scan("", before_, false);
}

void ChangeCapture::scan(const std::string& directory, Tree& tree, bool to_read) const {
  for (const fs::directory_entry& child : fs::directory_iterator(directory_ / directory)) {
    struct stat status {};
    if (lstat(child.path().c_str(), &status) != 0) throw_errno("examine", child.path().native());
    const auto type = type_of(status.st_mode);
    if (!type) continue;
    Entry entry{.path = directory / child.path().filename(),
                .type = *type,
                .mode = status.st_mode & 07777U,
                .size = *type == EntryType::file ? static_cast<uint64_t>(status.st_size) : 0,
                .target = *type == EntryType::symlink ? fs::read_symlink(child) : ""};
    const uint32_t opened = RootWriter::opened_mode(entry);
    const bool closed = opened != entry.mode && (to_read || *type == EntryType::directory);
    if (closed) fs::permissions(child, fs::perms(opened));
    entry.owner = owner_of_(child.path(), status);
    tree.emplace(
        entry.path,
        State{entry, status.st_ino, status.st_nlink, {status.st_ctime, status.st_ctim.tv_nsec}});
    if (*type == EntryType::directory) scan(entry.path, tree, to_read);
    if (closed && !to_read) fs::permissions(child, fs::perms(entry.mode));
  }
}

bool ChangeCapture::changed(const State& now) const {
  const auto found = before_.find(now.entry.path);
  if (found == before_.end()) return true;
  const State& old = found->second;
  const auto visible = [](const Entry& entry) {
    return std::tie(entry.type, entry.mode, entry.size, entry.target, entry.owner);
  };
  if (visible(old.entry) != visible(now.entry)) return true;
  if (now.entry.type != EntryType::file || (old.inode == now.inode && old.modified == now.modified))
    return false;
  // An overlay touches files that a plain directory would not, and the layer must not tell which it
  // was.
  const auto before = original_ == nullptr ? std::nullopt : original_->holder_of(now.entry.path);
  const fs::path path = directory_ / now.entry.path;
  return !before || hash_file(*before) != hash_file(path) ||
         !capabilities_of(File::open(path)).empty();
}

void ChangeCapture::write(const State& state, std::map<ino_t, Entry>& linked,
                          const EntrySink& add) const {
  Entry entry = state.entry;
  if (entry.type != EntryType::file) return add(entry, {});
  if (state.links > 1) {
    if (const auto [first, is_new] = linked.try_emplace(state.inode, entry); !is_new) {
      entry.type = EntryType::hard_link;
      entry.target = first->second.path;
      entry.size = 0;
      return add(entry, {});
    }
  }
  const File file = File::open(directory_ / entry.path);
  entry.xattrs = capabilities_of(file);
  add(entry, [&](const Sink& sink) { file.stream(sink); });
}

void ChangeCapture::write_changes(LayerWriter& layer, const Filter& filter) const {
  Tree now;
  scan("", now, true);
  const auto add_parents = [&](const std::string& path) {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      layer.add(now.at(path.substr(0, end)).entry);
    }
  };
  for (const auto& [path, state] : before_) {
    const auto parent = now.find(parent_of(path));
    const bool parent_stays =
        parent_of(path).empty() ||
        (parent != now.end() && parent->second.entry.type == EntryType::directory);
    if (now.contains(path) || !parent_stays) continue;
    add_parents(path);
    layer.add_whiteout(path);
  }
  std::map<ino_t, Entry> linked;
  for (const auto& [path, state] : now) {
    if (!changed(state)) continue;
    add_parents(path);
    write(state, linked, [&](const Entry& entry, const Content& content) {
      layer.add(entry, filter ? filter(entry, content) : content);
    });
  }
}

}  // namespace cudaimg
