#include "sandbox/secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/file.h"

namespace cudaimg {
namespace {

std::string find_value(const std::string& name, const Strings& options) {
  for (const std::string& option : options) {
    const auto [given, file] = cut(option, '=');
    if (given != name) continue;
    // It may be a pipe, as from a password manager.
    std::ifstream stream{std::string(file)};
    if (!stream)
      throw InvalidInput(fmt::format("cannot read the file of the secret `{}`", name),
                         "write --secret NAME=FILE");
    return {std::istreambuf_iterator<char>(stream), {}};
  }
  std::string upper = name;
  std::ranges::transform(upper, upper.begin(), toupper);
  for (const std::string& variable : {name, upper}) {
    if (std::string value = environment(variable.c_str()); !value.empty()) return value;
  }
  throw InvalidInput(fmt::format("the secret `{}` is not given", name),
                     fmt::format("set ${}, or pass --secret {}=FILE", upper, name));
}

}  // namespace

Secrets::Secrets(const Strings& names, const Strings& options) {
  for (const std::string& name : names) values_[name] = find_value(name, options);
}

std::string Secrets::masked(std::string text) const {
  for (const auto& [name, value] : values_) {
    for (const std::string& line : split(value, "\r\n")) {
      if (!trim(line).empty()) text = replace_all(std::move(text), trim(line), "***");
    }
  }
  return text;
}

void Secrets::check(Bytes bytes, const std::string& path) const {
  for (const auto& [name, value] : values_) {
    const Bytes secret = trim(value);
    if (secret.empty() ||
        memmem(bytes.data(), bytes.size(), secret.data(), secret.size()) == nullptr)
      continue;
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
