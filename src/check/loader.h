#pragma once

#include "check/image_view.h"
#include "rootfs/loader_cache.h"

namespace cudaimg {

/// One file's need for a library, and how it is met.
struct Link {
  const Binary* from;
  std::string name;
  const Binary* to;  ///< Null if nothing is found.
  /// What would have been found without LD_LIBRARY_PATH, where that is another file.
  const Binary* hidden = nullptr;
};

/// Finds libraries in an image as its ld.so would.
class Loader {
 public:
  /// With `uses_gpu`, what libraries are known to dlopen is loaded too.
  Loader(const ImageView& image, std::string_view library_path, bool uses_gpu);

  /// Loads a program, or a library as Python does. Libraries of the host's driver that the image
  /// lacks are left out.
  std::vector<Link> load(const Binary& root) const;

  /// What a program without a search path of its own gets.
  const Binary* find(const std::string& name) const;
  /// LD_LIBRARY_PATH, the directories in ld.so.conf, and the built-in ones.
  Strings directories() const;

 private:
  /// A file, and the directory that it was found in, which is its $ORIGIN.
  struct Found {
    const Binary* binary = nullptr;
    std::string origin = {};
    /// The RPATH of it and of all that led to it.
    Strings rpath = {};
  };

  Found search(const Strings& directories, const std::string& name) const;
  /// In a RUNPATH, the cache and the built-in directories.
  Found search_late(const Strings& runpath, const std::string& name) const;
  Found find_preloaded(const Binary& root, const std::string& name) const;
  Found follow(const Found& from, const Binary& root, Link& link) const;
  const Strings& needs_of(const Binary& binary) const;
  const Binary* interpreter_of(const Binary& root) const;

  const ImageView& image_;
  Strings library_path_;
  Strings built_in_;
  LoaderCache cache_;
  bool uses_gpu_;
  // Most loads ask the same questions.
  mutable std::map<std::string, Found> seen_;
  mutable std::map<const Binary*, Strings> needs_;
};

}  // namespace cudaimg
