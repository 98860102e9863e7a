#include "sandbox/secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <mutex>

#include "base/file.h"

namespace cudaimg {
namespace {

/// The file may be a pipe, as from a password manager, which a second reader would find empty.
std::string read_once(const std::string& name, const std::string& file) {
  static std::mutex mutex;
  static std::map<std::string, std::string> read;
  const std::lock_guard lock(mutex);
  if (read.contains(file)) return read.at(file);
  std::ifstream stream(file);
  if (!stream || fs::is_directory(file)) {
    throw InvalidInput(fmt::format("cannot read the file of the secret `{}`", name),
                       "write --secret NAME=FILE");
  }
  return read[file] = {std::istreambuf_iterator<char>(stream), {}};
}

std::string find_value(const std::string& name, const Strings& options) {
  for (const std::string& option : options) {
    const auto [given, file] = cut(option, '=');
    if (given != name) continue;
    return read_once(name, std::string(file));
  }
  std::string upper = name;
  std::ranges::transform(upper, upper.begin(), toupper);
  for (const std::string& variable : {name, upper}) {
    if (std::string value = environment(variable.c_str()); !value.empty()) return value;
  }
  throw InvalidInput(fmt::format("the secret `{}` is not given", name),
                     fmt::format("set ${}, or pass --secret {}=FILE", upper, name));
}

/// The whole value, and those of its pieces that are long enough to be secrets by themselves.
Strings parts_of(const std::string& value, std::string_view separators) {
  constexpr size_t kShortest = 8;
  Strings parts = split(value, separators);
  for (std::string& part : parts) part = std::string(trim(part));
  // Every key has the same armour.
  std::erase_if(parts, [](const std::string& part) {
    return part.size() < kShortest || part.starts_with("-----");
  });
  if (!trim(value).empty()) parts.emplace(parts.begin(), trim(value));
  return parts;
}

}  // namespace

Secrets::Secrets(const Strings& names, const Strings& options) {
  for (const std::string& name : names) values_[name] = find_value(name, options);
}

std::string Secrets::masked(std::string text) const {
  Strings parts;
  for (const auto& [name, value] : values_)
    std::ranges::move(parts_of(value, " \t\r\n=\"'"), std::back_inserter(parts));
  // A short one would break up a longer one that holds it.
  std::ranges::stable_sort(parts, std::greater(), &std::string::size);
  for (const std::string& part : parts) text = replace_all(std::move(text), part, "***");
  return text;
}

void Secrets::check(Bytes bytes, const std::string& path) const {
  for (const auto& [name, value] : values_) {
    const auto found = [&](const std::string& part) {
      return memmem(bytes.data(), bytes.size(), part.data(), part.size()) != nullptr;
    };
    if (std::ranges::none_of(parts_of(value, "\r\n"), found)) continue;
    throw Error(fmt::format("the secret `{}` would reach the image in /{}", name, masked(path)),
                "delete that file in the step that writes it");
  }
}

Content Secrets::guarded(const Entry& entry, Content content) const {
  if (values_.empty()) return content;
  check(entry.path + " " + entry.target, entry.path);
  if (!content) return content;
  size_t longest = 0;
  for (const auto& [name, value] : values_) longest = std::max(longest, value.size());
  return [this, longest, path = entry.path, content = std::move(content)](const Sink& sink) {
    std::string window;
    content([&](Bytes bytes) {
      window.erase(0, window.size() - std::min(window.size(), longest)).append(bytes);
      check(window, path);
      sink(bytes);
    });
  };
}

}  // namespace cudaimg
