#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "base/bytes.h"

namespace cudaimg {

namespace fs = std::filesystem;

/// An open file descriptor, closed on exec. Every failure throws, with the file's name.
class File {
 public:
  File() = default;
  /// Takes over `fd`; a negative one is reported with errno.
  File(int fd, std::string name);
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  static File open(const fs::path& path);
  /// Fails if anything is at `path`, a link included.
  static File create(const fs::path& path, unsigned mode = 0666);
  /// A nameless file in memory.
  static File in_memory(Bytes content = {});

  int fd() const { return fd_; }
  uint64_t size() const;
  void write(Bytes bytes) const;
  /// Fills `buffer` from `offset`; the file must be long enough.
  void read_at(uint64_t offset, char* buffer, size_t size) const;
  std::string read_at(uint64_t offset, size_t size) const;
  std::string read_all() const { return read_at(0, size()); }
  void stream(uint64_t offset, uint64_t size, const Sink& sink) const;
  void stream(const Sink& sink) const { stream(0, size(), sink); }
  /// Makes the next read through the descriptor start at the beginning.
  void rewind() const;

 private:
  int fd_ = -1;
  std::string name_;
};

/// An unused name in a directory. Whatever is there is removed unless it was moved away.
class TempPath {
 public:
  explicit TempPath(const fs::path& directory);
  TempPath(TempPath&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TempPath& operator=(TempPath&&) = delete;
  ~TempPath();

  static bool is_name(std::string_view name);
  /// Removes those in `directory` whose process on this host has been killed.
  static void remove_abandoned(const fs::path& directory);

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// Removes a tree even where its directories deny their owner.
void remove_tree(const fs::path& path) noexcept;

std::string read_file(const fs::path& path);

/// A file that a person saved, as UTF-8 with Unix line ends and no byte order mark.
std::string read_text(const fs::path& path);

/// Replaces `path` in one step, so that a reader sees the old content or the new.
void write_file(const fs::path& path, Bytes content);
/// The same, by way of the directory `staging`, which is on the same file system.
void write_file(const fs::path& path, Bytes content, const fs::path& staging);

}  // namespace cudaimg
