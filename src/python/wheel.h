#pragma once

#include "archive/zip.h"
#include "oci/layer_writer.h"

namespace cudaimg {

/// A wheel, and where the wheel specification puts each of its files in /opt/venv.
class Wheel {
 public:
  struct Member {
    std::string path;  ///< In the image.
    const ZipEntry* entry;
    bool script;
  };

  /// `name` is the normalized package name.
  Wheel(std::string name, const fs::path& file);
  Wheel(const Wheel&) = delete;
  Wheel& operator=(const Wheel&) = delete;

  const ZipReader& zip() const { return zip_; }
  /// Sorted by path.
  const std::vector<Member>& members() const { return members_; }

  /// Adds the files, the entry points' launchers and a true RECORD to `layer`.
  void install(LayerWriter& layer) const;

 private:
  void find_dist_info();
  std::string metadata(const std::string& file) const;
  Member place(const ZipEntry& entry) const;

  std::string name_;
  ZipReader zip_;
  std::string dist_info_;
  std::vector<Member> members_;
};

}  // namespace cudaimg
