#pragma once

#include <sys/stat.h>

#include "oci/layer_writer.h"

namespace cudaimg {

class LayerStack;

/// Turns what changes in a directory into a layer.
class ChangeCapture {
 public:
  /// Gives a file's owner in the image.
  using OwnerOf = std::function<Owner(const fs::path&, const struct stat&)>;

  /// May wrap an entry's content, or throw.
  using Filter = std::function<Content(const Entry&, Content)>;

  /// Notes the directory's present state. A file that was only touched is left out if `original`,
  /// which may be null, has the same.
  ChangeCapture(fs::path directory, OwnerOf owner_of, const LayerStack* original);

  /// Adds what is new or different, and whiteouts for what is gone, sorted by name.
  void write_changes(LayerWriter& layer, const Filter& filter = {}) const;

 private:
  /// A write shows in the time of change, which no program can set, and a replacement in the inode.
  struct State {
    Entry entry;
    ino_t inode;
    nlink_t links;
    std::pair<time_t, long> modified;
  };
  using Tree = std::map<std::string, State>;

  /// What its owner cannot read is opened up, and with `to_read` stays so.
  void scan(const std::string& directory, Tree& tree, bool to_read) const;
  bool changed(const State& now) const;
  void write(const State& state, std::map<ino_t, Entry>& linked, const EntrySink& add) const;

  fs::path directory_;
  OwnerOf owner_of_;
  const LayerStack* original_;
  Tree before_;
};

}  // namespace cudaimg
