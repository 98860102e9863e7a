#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaimg {

/// Dotted numbers, such as 9.10.2. Missing fields compare as zero.
class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> fields) : fields_(fields) {}

  /// Nothing unless all of `text` is dotted numbers.
  static std::optional<Version> parse(std::string_view text);
  /// The dotted numbers that a package's version starts with: 2.36 for "2.36-9+deb12u1".
  static Version leading(std::string_view text);

  int field(size_t index) const { return index < fields_.size() ? fields_[index] : 0; }
  size_t size() const { return fields_.size(); }
  /// At most the first `count` fields.
  Version first(size_t count) const;
  bool starts_with(const Version& prefix) const { return first(prefix.size()) == prefix; }
  std::string str() const;

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<int> fields_;
};

}  // namespace cudaimg
