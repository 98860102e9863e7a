#pragma once

#include "archive/entry.h"
#include "files/ignore.h"
#include "store/workspace.h"

namespace cudaimg {

/// Files to copy, known by a digest before they are read. Their paths are relative, they belong to
/// root, and they have the fixed time.
struct FileSet {
  struct Member {
    Entry entry;
    std::string digest;  ///< Of a file's content.
  };
  /// Yields a local file, perhaps by downloading it.
  using Obtain = std::function<fs::path()>;

  Digest digest;
  std::function<void(const EntrySink&)> each;
  /// Sorted by path. Known only for a directory.
  std::vector<Member> members = {};

  /// What is in a directory. Links stay links. Modes are 755 or 644, so they do not depend on a
  /// umask.
  static FileSet directory(const fs::path& path, const IgnoreRules& rules, Workspace& workspace);
  static FileSet file(const std::string& name, bool executable, const Blob& blob,
                      const Obtain& obtain);
  /// What is in a zip file, or in a tar file in any common compression. Links stay links.
  static FileSet archive(const Blob& blob, const Obtain& obtain);
  /// A directory's content, or one file under its own name.
  static FileSet local(const fs::path& path, const IgnoreRules& rules, Workspace& workspace);

  /// The same files, below `directory`.
  FileSet under(const std::string& directory) const;
};

/// A digest of the members' names and attributes, and of the content of those that `counts` picks.
Digest digest_of(const std::vector<FileSet::Member>& members,
                 const std::function<bool(const Entry&)>& counts);

/// Stores what `each` produces as a tar file.
Blob store_as_tar(const std::function<void(const EntrySink&)>& each, const Cache& cache);

}  // namespace cudaimg
