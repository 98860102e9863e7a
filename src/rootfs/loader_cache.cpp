#include "rootfs/loader_cache.h"

#include <algorithm>

#include "archive/entry.h"

namespace cudaimg {
namespace {

constexpr Bytes kMagic = "glibc-ld.so.cache1.1";
constexpr size_t kHeaderSize = 48;
constexpr size_t kEntrySize = 24;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// The order of the loader's binary search: runs of digits compare as numbers, above other bytes.
int compare_names(const char* a, const char* b) {
  while (*a != '\0') {
    if (is_digit(*a) != is_digit(*b)) return is_digit(*a) ? 1 : -1;
    if (is_digit(*a)) {
      char* a_end = nullptr;
      char* b_end = nullptr;
      const long a_number = std::strtol(a, &a_end, 10);
      const long b_number = std::strtol(b, &b_end, 10);
      if (a_number != b_number) return a_number > b_number ? 1 : -1;
      a = a_end;
      b = b_end;
    } else if (*a == *b) {
      ++a;
      ++b;
    } else {
      break;
    }
  }
  return *a - *b;
}

std::string string_at(Bytes bytes, uint32_t offset) {
  const Bytes rest = bytes.substr(std::min<size_t>(offset, bytes.size()));
  return std::string(rest.substr(0, rest.find('\0')));
}

}  // namespace

LoaderCache::LoaderCache(Bytes bytes, Platform platform) : flags_(platform->loader_cache_flags) {
  if (bytes.empty()) return;
  const size_t start = bytes.find(kMagic);  // Before glibc 2.32, an older table comes first.
  if (start == Bytes::npos) throw Error("/etc/ld.so.cache is not in glibc's format");
  bytes.remove_prefix(start);
  const auto count = load<uint32_t>(bytes, kMagic.size());
  for (size_t i = 0; i < count; ++i) {
    const size_t at = kHeaderSize + i * kEntrySize;
    // A variant for newer processors; the plain library has its own entry.
    if (load<uint64_t>(bytes, at + 16) != 0) continue;
    libraries_.push_back({load<uint32_t>(bytes, at),
                          string_at(bytes, load<uint32_t>(bytes, at + 4)),
                          string_at(bytes, load<uint32_t>(bytes, at + 8))});
  }
}

std::optional<std::string> LoaderCache::find(std::string_view name) const {
  for (const Library& library : libraries_) {
    if (library.name == name && library.flags == flags_) return library.path;
  }
  return std::nullopt;
}

void LoaderCache::add(const std::string& path) {
  libraries_.insert(libraries_.begin(), {flags_, name_of(path), path});
}

std::string LoaderCache::serialize() const {
  std::vector<Library> sorted = libraries_;
  std::ranges::stable_sort(sorted, [](const Library& a, const Library& b) {
    return compare_names(a.name.c_str(), b.name.c_str()) > 0;
  });
  std::string entries;
  std::string strings;
  const auto add_string = [&](const std::string& text) {
    append(entries,
           static_cast<uint32_t>(kHeaderSize + sorted.size() * kEntrySize + strings.size()));
    strings.append(text).push_back('\0');
  };
  for (const Library& library : sorted) {
    append(entries, library.flags);
    add_string(library.name);
    add_string(library.path);
    entries.append(12, '\0');  // Any kernel, any processor.
  }
  std::string header(kMagic);
  append(header, static_cast<uint32_t>(sorted.size()));
  append(header, static_cast<uint32_t>(strings.size()));
  header.resize(kHeaderSize, '\0');
  return header + entries + strings;
}

}  // namespace cudaimg
