#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/bytes.h"

namespace cudaimg {

/// The time of every file in every layer, 1980-01-02: the first day that zip files can express in
/// all time zones, so installed files can be zipped again.
constexpr int64_t kFileTime = 315'619'200;

/// In a layer, an empty file with this before its name deletes that name from the lower layers.
inline constexpr std::string_view kWhiteout = ".wh.";

/// A file of this name deletes all that the lower layers have in its directory.
inline constexpr std::string_view kOpaque = ".wh..wh..opq";

struct Owner {
  uint32_t uid = 0;
  uint32_t gid = 0;
  bool operator==(const Owner&) const = default;
};

/// The values are tar's type flags.
enum class EntryType : char {
  file = '0',
  hard_link = '1',
  symlink = '2',
  device = '3',
  directory = '5',
  fifo = '6',
};

/// A member of an archive.
struct Entry {
  std::string path;  ///< As clean_path returns it.
  EntryType type = EntryType::file;
  uint32_t mode = 0644;
  uint64_t size = 0;
  std::string target = {};  ///< Of a link.
  Owner owner = {};
  int64_t time = kFileTime;
  std::map<std::string, std::string> xattrs = {};
};

/// Produces an entry's content.
using Content = std::function<void(const Sink&)>;

/// Receives entries, each with its content if it is a file.
using EntrySink = std::function<void(const Entry&, const Content&)>;

/// Gives `sink` a file whose content is at hand.
void pass_on(Entry entry, Bytes content, const EntrySink& sink);
std::string read_all(const Content& content);

/// `path` with no leading, trailing or doubled slash and no `.`; empty for the root. Throws if it
/// holds `..` or a NUL, or is too long.
std::string clean_path(std::string_view path);

/// `path` with every link followed, relative to the root that it cannot leave. `target_of` gives
/// a link's target, and nothing for anything else.
std::string follow_links(std::string_view path,
                         const std::function<std::string(const std::string&)>& target_of);

/// The part before the last slash, and the part after it.
std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);

}  // namespace cudaimg
