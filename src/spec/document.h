#pragma once

#include <yaml-cpp/yaml.h>

#include <optional>

#include "base/digest.h"
#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

/// A value in a YAML file. Each accessor checks the shape, and its errors point at the value.
/// Scalars are text as typed, so 3.10 is never 3.1.
class Value {
 public:
  /// The file's one document.
  static Value load(const fs::path& file);

  bool is_null() const { return node_.IsNull(); }
  bool is_map() const { return node_.IsMap(); }
  bool is_list() const { return node_.IsSequence(); }
  Location where() const;
  [[noreturn]] void fail(const std::string& message, std::string hint = {}) const;

  std::string text() const;
  Located<std::string> located_text() const { return {text(), where()}; }
  /// The text, which must match `pattern`. `kind` completes "`TEXT` is not ...".
  std::string matching(const std::string& pattern, const std::string& kind,
                       const std::string& hint) const;
  /// An absolute path in the image, in its normal form.
  std::string absolute_path() const;
  /// A map of variables or labels, in order.
  std::vector<std::pair<std::string, std::string>> pairs(const std::string& key_pattern,
                                                         const std::string& kind) const;
  bool boolean() const;
  /// A single value counts as a list of one, and nothing as an empty list.
  std::vector<Value> list() const;
  /// The same, where a single map counts as a list of one too.
  std::vector<Value> items() const { return is_map() ? std::vector{*this} : list(); }
  Strings texts() const;
  Digest sha256(const std::string& hint) const;

  /// What `parse` makes of the text. Its InvalidInput is made to point here.
  auto parsed(const auto& parse) const {
    const std::string typed = text();
    try {
      return parse(typed);
    } catch (const InvalidInput& error) {
      fail(error.what(), error.hint);
    }
  }

  struct Member;
  /// A map's members in order, with `<<` merges applied.
  std::vector<Member> members() const;

  /// A list or a map of other values from this file, which stands where this value does.
  Value with_items(const std::vector<Value>& items) const;
  Value with_members(const std::vector<Member>& members) const;

 private:
  struct Source {
    explicit Source(const fs::path& path);
    Location at(int offset) const;

    std::string file;
    std::string text;
    std::vector<size_t> lines = {0};  ///< Where each starts.
  };

  Value(std::shared_ptr<const Source> source, const YAML::Node& node, std::string name)
      : source_(std::move(source)), node_(node), name_(std::move(name)) {}

  void collect(std::vector<Member>& found, std::vector<YAML::Node>& visited) const;

  std::shared_ptr<const Source> source_;
  YAML::Node node_;
  int offset_ = node_.Mark().pos;
  std::string name_;  ///< How messages refer to this value.
};

struct Value::Member {
  std::string name;
  Value key;
  Value value;
};

/// A map whose keys are fixed.
class Fields {
 public:
  /// Refuses a key that is not in `known`.
  Fields(const Value& map, const Strings& known);

  /// The items of a list; none if the key is absent.
  std::vector<Value> list(std::string_view key) const {
    return (*this)[key] ? (*this)[key]->list() : std::vector<Value>();
  }
  std::vector<Value> items(std::string_view key) const {
    return (*this)[key] ? (*this)[key]->items() : std::vector<Value>();
  }
  Strings texts(std::string_view key) const {
    return (*this)[key] ? (*this)[key]->texts() : Strings();
  }
  /// False if the key is absent.
  bool flag(std::string_view key) const { return (*this)[key] && (*this)[key]->boolean(); }

  /// Nothing if the key is absent or has no value.
  std::optional<Value> operator[](std::string_view key) const;

 private:
  std::vector<Value::Member> members_;
};

}  // namespace cudaimg
