#include "archive/root_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "archive/owner_mark.h"
#include "base/text.h"

namespace cudaimg {

void RootWriter::add(const Entry& entry, const Content& content) {
  if (entry.path.empty()) return;
  const std::string name = name_of(entry.path);
  const fs::path directory = enter(parent_of(entry.path));
  const fs::path path = directory / name;
  const fs::file_status existing = fs::symlink_status(path);
  const bool is_directory = entry.type == EntryType::directory;
  if (is_directory && fs::is_symlink(existing) && options_.keep_directory_links) return;
  if (options_.on_entry) {
    Entry resolved = entry;
    resolved.path = path.native().substr(root_.directory().native().size() + 1);
    options_.on_entry(resolved);
  }
  if (name == kOpaque) return hide_children(directory);
  if (name.starts_with(kWhiteout)) {
    const std::string hidden = clean_path(name.substr(kWhiteout.size()));
    if (!hidden.empty()) hide(directory / hidden);
    return;
  }
  written_.insert(path.native());
  if (is_directory && fs::is_directory(existing)) return set_attributes(path, entry);
  if (fs::exists(existing)) remove(path);
  create(path, entry, content);
}

void RootWriter::add_file(const std::string& path, Bytes content, uint32_t mode) {
  add({.path = clean_path(path), .mode = mode}, [&](const Sink& sink) { sink(content); });
}

void RootWriter::extract(ArchiveReader& tar) {
  while (const auto entry = tar.next()) add(*entry, [&](const Sink& sink) { tar.stream(sink); });
}

/// The host path of a directory, made if it is missing. Most entries share their predecessor's.
fs::path RootWriter::enter(const std::string& directory) {
  if (entered_ == directory) return entered_path_;
  entered_path_ = root_.directory();
  for (const std::string& name : split(root_.resolve(directory), "/")) {
    entered_path_ /= name;
    written_.insert(entered_path_.native());
    if (fs::create_directory(entered_path_)) fs::permissions(entered_path_, fs::perms(0755));
  }
  entered_ = directory;
  return entered_path_;
}

void RootWriter::remove(const fs::path& path) {
  fs::remove_all(path);
  entered_.reset();
}

/// Deletes what lower layers put at `path`.
void RootWriter::hide(const fs::path& path) {
  if (!written_.contains(path.native())) return remove(path);
  if (fs::is_directory(fs::symlink_status(path))) hide_children(path);
}

void RootWriter::hide_children(const fs::path& directory) {
  for (const fs::directory_entry& child : fs::directory_iterator(directory)) hide(child.path());
}

void RootWriter::create(const fs::path& path, const Entry& entry, const Content& content) {
  switch (entry.type) {
    case EntryType::file: {
      const File file = File::create(path, 0600);
      content([&](Bytes bytes) { file.write(bytes); });
      break;
    }
    case EntryType::directory:
      fs::create_directory(path);
      break;
    case EntryType::symlink:
      fs::create_symlink(entry.target, path);
      break;
    case EntryType::hard_link:
      return fs::create_hard_link(root_.place_of(entry.target), path);
    case EntryType::fifo:
      if (mkfifo(path.c_str(), 0600) != 0) throw_errno("create", path.native());
      break;
    case EntryType::device:
      return;
  }
  set_attributes(path, entry);
}

uint32_t RootWriter::opened_mode(const Entry& entry) {
  return entry.mode | (entry.type == EntryType::directory ? S_IRWXU : S_IRUSR);
}

void RootWriter::set_attributes(const fs::path& path, const Entry& entry) const {
  uint32_t mode = entry.mode;
  if (options_.set_owners) {
    // EINVAL: this root is itself in a user namespace, which lacks the id.
    if (lchown(path.c_str(), entry.owner.uid, entry.owner.gid) != 0 && errno != EINVAL) {
      throw_errno("set the owner of", path.native());
    }
  } else {
    mode = opened_mode(entry);
    if (entry.type != EntryType::symlink &&
        (entry.owner != Owner{} || (entry.type == EntryType::directory && marked_owner(path))))
      mark_owner(path, entry.owner);
  }
  if (entry.type != EntryType::symlink) fs::permissions(path, fs::perms(mode));
  const std::array times = {timespec{entry.time, 0}, timespec{entry.time, 0}};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0) {
    throw_errno("set the time of", path.native());
  }
}

}  // namespace cudaimg
