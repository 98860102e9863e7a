#pragma once

#include <map>
#include <optional>
#include <string>

namespace cudaimg {

/// A wheel's RECORD: the hash and size of each file.
class Record {
 public:
  Record() = default;
  explicit Record(std::string_view csv);

  /// The recorded SHA-256 field, if there is one and the recorded size is `size`.
  std::optional<std::string> hash_of(const std::string& path, uint64_t size) const;
  bool contains(const std::string& path) const { return rows_.contains(path); }
  void set(const std::string& path, const std::string& hash, const std::string& size);

  std::string str() const;

 private:
  struct Row {
    std::string hash;
    std::string size;
  };
  std::map<std::string, Row> rows_;
};

}  // namespace cudaimg
