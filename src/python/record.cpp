#include "python/record.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cudaimg {

Record::Record(std::string_view csv) {
  for (const std::string& line : split(csv, "\r\n")) {
    // Only the path can hold a comma or a quote.
    const size_t last = line.rfind(',');
    const size_t first = last == 0 || last == std::string::npos ? last : line.rfind(',', last - 1);
    if (first == 0 || first == std::string::npos) continue;
    std::string path = line.substr(0, first);
    if (path.starts_with('"')) path = replace_all(path.substr(1, path.size() - 2), "\"\"", "\"");
    set(path, line.substr(first + 1, last - first - 1), line.substr(last + 1));
  }
}

std::optional<std::string> Record::hash_of(const std::string& path, uint64_t size) const {
  constexpr size_t kFieldSize = 50;  // "sha256=" and 43 base64 digits
  const auto row = rows_.find(path);
  if (row == rows_.end() || parse_number(row->second.size) != size ||
      !row->second.hash.starts_with("sha256=") || row->second.hash.size() != kFieldSize) {
    return std::nullopt;
  }
  return row->second.hash;
}

void Record::set(const std::string& path, const std::string& hash, const std::string& size) {
  rows_[path] = {hash, size};
}

std::string Record::str() const {
  std::string csv;
  for (const auto& [path, row] : rows_) {
    const bool plain = path.find_first_of(",\"\r\n") == std::string::npos;
    csv += fmt::format("{},{},{}\n", plain ? path : '"' + replace_all(path, "\"", "\"\"") + '"',
                       row.hash, row.size);
  }
  return csv;
}

}  // namespace cudaimg
