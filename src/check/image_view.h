#pragma once

#include <deque>
#include <span>

#include "archive/file_tree.h"
#include "contents/contents.h"

namespace cudaimg {

/// An installed Python or Debian package.
struct InstalledPackage {
  std::string name;
  std::string version = {};
  std::string site = {};  ///< The directory that a Python package is in; empty for Debian's.
  /// The text of each Requires-Dist, by the package that it names.
  std::multimap<std::string, std::string> requirements = {};
  /// The paths that a Python package claims, each with the start of its hash.
  std::vector<std::pair<std::string, std::string>> files = {};

  bool is_python() const { return !site.empty(); }
};

/// A program or shared library of an image.
struct Binary {
  std::string path;  ///< With no link in it.
  uint64_t size = 0;
  const ElfFacts* elf = nullptr;
  const InstalledPackage* package = nullptr;

  /// The name that others ask for: its soname, or else its file's.
  std::string name() const { return elf->soname.empty() ? name_of(path) : elf->soname; }
  bool is_in_wheel() const { return package != nullptr && package->is_python(); }
  bool is_in_nvidia_wheel() const { return is_in_wheel() && package->name.starts_with("nvidia-"); }
  bool is_in_other_wheel() const { return is_in_wheel() && !is_in_nvidia_wheel(); }
  /// Whether auditwheel copied it into a wheel, for that wheel's use alone.
  bool is_bundled() const { return path.find(".libs/") != std::string::npos; }
  /// For a message: "`package` (/path and 2 more)", or without a package, "/path".
  std::string str(size_t more = 0) const;
};

/// An image's files and packages, from the contents of its layers, which must outlive it.
class ImageView {
 public:
  ImageView(std::span<const LayerContents> layers, Platform platform);
  ImageView(const ImageView&) = delete;
  ImageView& operator=(const ImageView&) = delete;

  /// Each follows links. Where those lead nowhere, the result is empty or null.
  std::string resolve(std::string_view path) const;
  const Entry* find(std::string_view path) const;
  const Binary* binary(std::string_view path) const;
  /// Also empty for a file that layers' contents do not keep.
  Bytes read(std::string_view path) const;

  Platform platform() const { return platform_; }
  const FileTree& tree() const { return tree_; }
  /// Those of the image's own platform.
  const std::map<std::string, Binary>& binaries() const { return binaries_; }
  const std::map<std::string, Binary>& foreign_binaries() const { return foreign_; }
  const std::deque<InstalledPackage>& packages() const { return packages_; }

  /// The libraries whose names match a pattern, wherever they are.
  std::vector<const Binary*> libraries(const std::string& pattern) const;
  /// The first Python package whose name matches a pattern.
  const InstalledPackage* python_package(const std::string& pattern) const;

 private:
  void add_layer(const LayerContents& layer);
  void add_python_package(const std::string& dist_info);
  void add_debian_package(const std::string& list);
  void claim(const std::string& path, const InstalledPackage& package);

  Platform platform_;
  FileTree tree_;
  std::map<std::string, Binary> binaries_;
  std::map<std::string, Binary> foreign_;
  std::multimap<std::string, const Binary*> libraries_;
  std::map<std::string, Bytes> files_;
  std::deque<InstalledPackage> packages_;
};

}  // namespace cudaimg
