#pragma once

#include <set>

#include "archive/reader.h"
#include "archive/root.h"

namespace cudaimg {

/// Writes entries into a root as one image layer: they replace what is there, and whiteouts delete.
/// Missing parents get mode 755. Devices are skipped.
class RootWriter {
 public:
  struct Options {
    /// Otherwise the files belong to the current user, who can read them all, and are marked with
    /// their owners.
    bool set_owners = false;
    /// As dpkg does: a directory entry leaves a link of the same name alone.
    bool keep_directory_links = false;
    /// Sees each entry that is applied, under its resolved path.
    std::function<void(const Entry&)> on_entry = {};
  };

  explicit RootWriter(Root root) : root_(std::move(root)) {}
  RootWriter(Root root, Options options) : root_(std::move(root)), options_(std::move(options)) {}

  void add(const Entry& entry, const Content& content = {});
  void add_file(const std::string& path, Bytes content, uint32_t mode = 0644);
  void extract(ArchiveReader& tar);
  /// Gives the file at the host's `path` the entry's owner, mode and time.
  void set_attributes(const fs::path& path, const Entry& entry) const;
  /// The mode that an entry gets unless owners are set, which lets any user read and remove the
  /// root.
  static uint32_t opened_mode(const Entry& entry);

 private:
  fs::path enter(const std::string& directory);
  void remove(const fs::path& path);
  void hide(const fs::path& path);
  void hide_children(const fs::path& directory);
  void create(const fs::path& path, const Entry& entry, const Content& content);

  Root root_;
  Options options_;
  std::optional<std::string> entered_;
  fs::path entered_path_;
  std::set<std::string> written_;
};

}  // namespace cudaimg
