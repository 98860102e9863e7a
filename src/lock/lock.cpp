#include "lock/lock.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <sstream>

namespace cudaimg {
namespace {

constexpr int kFormat = 1;

template <typename T>
std::string to_toml(const T& value) {
  std::ostringstream text;
  text << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return text.str();
}

std::string in_quotes(const std::string& text) {
  return to_toml(toml::value(text));
}

std::string blob_fields(const Blob& blob) {
  return fmt::format("sha256 = \"{}\"\nsize = {}\n", blob.digest.hex(), blob.size);
}

std::string format_debs(const std::string& prefix, const DebPins& pins) {
  std::string text = pins.mirrors.empty() ? "" : fmt::format("\n[{}mirrors]\n", prefix);
  for (const auto& [archive, url] : pins.mirrors) {
    text += fmt::format("{} = {}\n", archive, in_quotes(url));
  }
  for (const auto& [name, pin] : pins.packages) {
    text += fmt::format("\n[{}debs.{}]\nversion = {}\narchive = {}\npath = {}\n{}step = {}\n",
                        prefix, in_quotes(name), in_quotes(pin.version), in_quotes(pin.archive),
                        in_quotes(pin.path), blob_fields(pin.blob), pin.step);
  }
  return text;
}

std::string format_wheels(const std::string& prefix, const WheelPins& pins) {
  std::string text;
  for (const auto& [name, pin] : pins) {
    text += fmt::format("\n[{}wheels.{}]\nversion = {}\nsource = {}\n{}", prefix, in_quotes(name),
                        in_quotes(pin.version), in_quotes(pin.source), blob_fields(pin.blob));
  }
  return text;
}

template <typename T>
T value_of(const toml::node& node, std::string_view what) {
  if (const auto value = node.value<T>()) return *value;
  throw Error(fmt::format("line {}: `{}` has a wrong value", node.source().begin.line, what));
}

template <typename T>
T field(const toml::node& table, std::string_view key) {
  const toml::node* node = table.at_path(key).node();
  if (node == nullptr) {
    throw Error(fmt::format("line {}: `{}` is missing", table.source().begin.line, key));
  }
  return value_of<T>(*node, key);
}

const toml::table& table_at(const toml::table& lock, const std::string& path) {
  static const toml::table none;
  const toml::table* table = lock.at_path(path).as_table();
  return table == nullptr ? none : *table;
}

Blob read_blob(const toml::node& pin) {
  return {Digest::from_hex(field<std::string>(pin, "sha256")), field<uint64_t>(pin, "size")};
}

std::string package_name(const toml::key& key) {
  std::string name(key.str());
  if (name.empty() || name.find('/') != std::string::npos || name[0] == '.') {
    throw Error(fmt::format("line {}: `{}` is not a package", key.source().begin.line, name));
  }
  return name;
}

DebPins read_debs(const toml::table& lock, const std::string& prefix) {
  DebPins pins;
  for (const auto& [archive, url] : table_at(lock, prefix + "mirrors")) {
    pins.mirrors[std::string(archive.str())] = value_of<std::string>(url, archive.str());
  }
  for (const auto& [name, node] : table_at(lock, prefix + "debs")) {
    const DebPin pin{field<std::string>(node, "version"), field<std::string>(node, "archive"),
                     field<std::string>(node, "path"), read_blob(node), field<int>(node, "step")};
    if (!pins.mirrors.contains(pin.archive)) {
      throw Error(fmt::format("the archive `{}` has no mirror", pin.archive));
    }
    pins.packages.emplace(package_name(name), pin);
  }
  return pins;
}

WheelPins read_wheels(const toml::table& lock, const std::string& prefix) {
  WheelPins pins;
  for (const auto& [name, node] : table_at(lock, prefix + "wheels")) {
    pins.emplace(package_name(name), WheelPin{field<std::string>(node, "version"),
                                              field<std::string>(node, "source"), read_blob(node)});
  }
  return pins;
}

Lock parse_lock(const toml::table& table) {
  Lock lock{.request = {},
            .glibc = Version::leading(field<std::string>(table, "system.glibc")),
            .python = std::nullopt,
            .debs = read_debs(table, ""),
            .wheels = read_wheels(table, ""),
            .tool_debs = read_debs(table, "tools."),
            .tool_wheels = read_wheels(table, "tools.")};
  for (const auto& [key, values] : table_at(table, "request")) {
    if (!values.is_array()) throw Error(fmt::format("`request.{}` is not a list", key.str()));
    for (const toml::node& value : *values.as_array()) {
      lock.request[std::string(key.str())].push_back(value_of<std::string>(value, key.str()));
    }
  }
  if (table.at_path("system.python")) {
    lock.python = {field<std::string>(table, "system.python"),
                   Version::leading(field<std::string>(table, "system.python_version"))};
  }
  return lock;
}

/// A file that was cut short or badly merged may still be valid TOML.
std::string pin_count(const Lock& lock) {
  return std::to_string(lock.debs.packages.size() + lock.wheels.size() +
                        lock.tool_debs.packages.size() + lock.tool_wheels.size());
}

}  // namespace

std::string format_lock(const Lock& lock) {
  std::string text = fmt::format(
      "# Written by `cudaimg lock`. Commit this file, and edit the spec instead of it.\n"
      "format = {}\npins = {}\n\n[request]\n",
      kFormat, pin_count(lock));
  for (const auto& [key, values] : lock.request) {
    Strings items;
    for (const std::string& value : values) items.push_back(in_quotes(value));
    text += items.size() == 1 ? fmt::format("{} = [{}]\n", key, items[0])
                              : fmt::format("{} = [\n  {},\n]\n", key, join(items, ",\n  "));
  }
  text += fmt::format("\n[system]\nglibc = {}\n", in_quotes(lock.glibc.str()));
  if (lock.python) {
    text += fmt::format("python = {}\npython_version = {}\n", in_quotes(lock.python->path),
                        in_quotes(lock.python->version.str()));
  }
  return text + format_debs("", lock.debs) + format_wheels("", lock.wheels) +
         format_debs("tools.", lock.tool_debs) + format_wheels("tools.", lock.tool_wheels);
}

Lock read_lock(const fs::path& file) {
  std::string problem;
  try {
    const toml::table table = toml::parse(read_text(file));
    if (const int format = field<int>(table, "format"); format > kFormat) {
      throw InvalidInput(fmt::format("`{}` is in lock format {}, and this cudaimg reads up to {}",
                                     file.string(), format, kFormat),
                         "upgrade cudaimg");
    }
    Lock lock = parse_lock(table);
    const std::string expected = std::to_string(field<int>(table, "pins"));
    if (expected == pin_count(lock)) return lock;
    problem = fmt::format("it should hold {} pins, and holds {}", expected, pin_count(lock));
  } catch (const toml::parse_error& error) {
    problem = fmt::format("line {}: {}", error.source().begin.line, error.description());
  } catch (const InvalidInput&) {
    throw;
  } catch (const Error& error) {
    problem = error.what();
  }
  throw DamagedLock(fmt::format("the lock `{}` is damaged: {}", file.string(), problem),
                    "restore it, or start afresh with `cudaimg lock --upgrade`");
}

std::string format_pins(const Lock& lock) {
  std::string text;
  const auto add = [&](const char* kind, const auto& pins) {
    for (const auto& [name, pin] : pins) {
      text += fmt::format("{} {} {} {}\n", kind, name, pin.version, pin.blob.digest.str());
    }
  };
  add("deb", lock.debs.packages);
  add("wheel", lock.wheels);
  add("tool-deb", lock.tool_debs.packages);
  add("tool-wheel", lock.tool_wheels);
  return text;
}

}  // namespace cudaimg
