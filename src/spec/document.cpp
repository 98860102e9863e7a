#include "spec/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "spec/yaml.h"

namespace cudaimg {

Value::Source::Source(const fs::path& path) : file(path), text(read_text(path)) {
  for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) lines.push_back(++at);
}

Location Value::Source::at(int offset) const {
  // Many values may share one long line, and each keeps a copy of what is around it.
  constexpr size_t kReach = 500;
  const size_t place = std::min<size_t>(std::max(offset, 0), text.size());
  const auto next = std::ranges::upper_bound(lines, place);
  const size_t start = std::max(*std::prev(next), place - std::min(place, kReach));
  const std::string_view rest = std::string_view(text).substr(start, 2 * kReach);
  return {.file = file,
          .line = static_cast<int>(next - lines.begin()),
          .column = static_cast<int>(place - start) + 1,
          .text = std::string(cut(rest, '\n').first)};
}

Value Value::load(const fs::path& file) {
  if (!fs::is_regular_file(file)) {
    throw InvalidInput(fmt::format("there is no file `{}`", file.string()));
  }
  limit::kYamlSize.check(fs::file_size(file), fmt::format("`{}`", file.string()));
  const auto source = std::make_shared<const Source>(file);
  try {
    return {source, load_yaml(source->text), "the spec"};
  } catch (const RefusedYaml& error) {
    throw LocatedError(source->at(error.mark.pos), error.msg);
  } catch (const YAML::Exception& error) {
    const int last = static_cast<int>(source->text.find_last_not_of('\n')) + 1;
    const int place = std::min(error.mark.pos, last);
    // After `key:`, a no-break space is noticed only on a later line.
    const size_t space = source->text.rfind(":\xc2\xa0", place);
    const Location where = source->at(space == Bytes::npos ? place : static_cast<int>(space) + 1);
    std::string hint;
    if (std::ranges::count(where.text, '[') > 1) hint = "quote a value that holds brackets";
    if (where.text.starts_with('\t')) hint = "indent with spaces, not tabs";
    throw LocatedError(where, "this is not valid YAML: " + error.msg, hint);
  }
}

Location Value::where() const {
  return source_->at(offset_);
}

void Value::fail(const std::string& message, std::string hint) const {
  throw LocatedError(where(), message, std::move(hint));
}

std::string Value::text() const {
  if (!node_.IsScalar()) {
    fail(fmt::format("{} must be a single value", name_),
         is_map() ? "quote a value that holds `: `" : "");
  }
  if (node_.Scalar().find('\0') != std::string::npos) fail(name_ + " must not hold a NUL");
  return node_.Scalar();
}

std::string Value::matching(const std::string& pattern, const std::string& kind,
                            const std::string& hint) const {
  std::string typed = text();
  if (match(typed, pattern).empty()) fail(fmt::format("`{}` is not {}", typed, kind), hint);
  return typed;
}

std::string Value::absolute_path() const {
  const fs::path path = matching("/.*", "an absolute path", "start it with /");
  return "/" + join(split(path.lexically_normal().native(), "/"), "/");
}

std::vector<std::pair<std::string, std::string>> Value::pairs(const std::string& key_pattern,
                                                              const std::string& kind) const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const Member& member : members()) {
    found.emplace_back(member.key.matching(key_pattern, kind, "write it as `NAME: value`"),
                       member.value.is_null() ? "" : member.value.text());
  }
  return found;
}

bool Value::boolean() const {
  bool result = false;
  if (!YAML::convert<bool>::decode(node_, result)) fail(name_ + " must be true or false");
  return result;
}

std::vector<Value> Value::list() const {
  if (is_map()) fail(name_ + " must be a list");
  if (node_.IsScalar()) return {*this};
  std::vector<Value> items;
  for (const YAML::Node& item : node_) {
    if (!item.IsNull()) items.push_back({source_, item, "each item of " + name_});
  }
  return items;
}

Strings Value::texts() const {
  Strings texts;
  for (const Value& item : list()) texts.push_back(item.text());
  return texts;
}

Digest Value::sha256(const std::string& hint) const {
  const std::string typed = matching("(sha256:)?[0-9a-fA-F]{64}", "a SHA-256", hint);
  return Digest::from_hex(replace_all(lowercase(typed), "sha256:", ""));
}

void Value::collect(std::vector<Member>& found, std::vector<YAML::Node>& visited) const {
  if (is_null() || std::ranges::any_of(visited, [&](auto& node) { return node.is(node_); })) return;
  if (!is_map()) fail(name_ + " must be a map of `key: value` pairs");
  visited.push_back(node_);
  std::set<std::string> own;
  std::vector<Value> merged;
  for (const auto& pair : node_) {
    const Value key(source_, pair.first, "a key");
    const std::string name = key.text();
    const Value value(source_, pair.second, "`" + name + "`");
    if (!own.insert(name).second) key.fail(fmt::format("`{}` is given twice", name));
    if (name == "<<") {
      merged = value.is_list() ? value.list() : std::vector{value};
    } else if (std::ranges::count(found, name, &Member::name) == 0) {
      found.push_back({name, key, value});
    }
  }
  for (const Value& map : merged) map.collect(found, visited);
}

std::vector<Value::Member> Value::members() const {
  std::vector<Member> found;
  std::vector<YAML::Node> visited;
  collect(found, visited);
  return found;
}

Value Value::with_items(const std::vector<Value>& items) const {
  Value made(source_, YAML::Node(YAML::NodeType::Sequence), name_);
  made.offset_ = offset_;
  for (const Value& item : items) made.node_.push_back(item.node_);
  return made;
}

Value Value::with_members(const std::vector<Member>& members) const {
  Value made(source_, YAML::Node(YAML::NodeType::Map), name_);
  made.offset_ = offset_;
  for (const Member& member : members) {
    const bool renamed = member.key.node_.Scalar() != member.name;
    made.node_.force_insert(renamed ? YAML::Node(member.name) : member.key.node_,
                            member.value.node_);
  }
  return made;
}

Fields::Fields(const Value& map, const Strings& known) : members_(map.members()) {
  for (const Value::Member& member : members_) {
    if (std::ranges::count(known, member.name) == 0) {
      member.key.fail(fmt::format("unknown key `{}`", member.name), suggest(member.name, known));
    }
  }
}

std::optional<Value> Fields::operator[](std::string_view key) const {
  const auto found = std::ranges::find(members_, key, &Value::Member::name);
  if (found == members_.end() || found->value.is_null()) return std::nullopt;
  return found->value;
}

}  // namespace cudaimg
