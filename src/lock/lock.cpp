#include "lock/lock.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "archive/entry.h"
#include "net/url.h"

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

std::string format_debs(const std::string& prefix, const OsPins& pins) {
  std::string text = pins.mirrors.empty() ? "" : fmt::format("\n[{}mirrors]\n", prefix);
  for (const auto& [archive, url] : pins.mirrors) {
    text += fmt::format("{} = {}\n", in_quotes(archive), in_quotes(url));
  }
  if (!pins.snapshots.empty()) text += fmt::format("\n[{}snapshots]\n", prefix);
  for (const auto& [archive, snapshot] : pins.snapshots) {
    text += fmt::format("{} = {{ label = {}, date = {} }}\n", in_quotes(archive),
                        in_quotes(snapshot.label), in_quotes(snapshot.date));
  }
  if (!pins.keys.empty()) text += fmt::format("\n[{}keys]\n", prefix);
  for (const auto& [archive, keys] : pins.keys)
    text += fmt::format("{} = {}\n", in_quotes(archive), in_quotes(base64_encode(keys)));
  for (const auto& [name, pin] : pins.packages) {
    text +=
        fmt::format("\n[{}{}s.{}]\nversion = {}\narchive = {}\npath = {}\n{}step = {}\n", prefix,
                    pins.kind(), in_quotes(name), in_quotes(pin.version), in_quotes(pin.archive),
                    in_quotes(pin.path), blob_fields(pin.blob), pin.step);
  }
  return text;
}

std::string format_files(const std::string& table, const FilePins& pins) {
  std::string text;
  for (const auto& [name, pin] : pins) {
    text += fmt::format("\n[{}.{}]\nversion = {}\nsource = {}\n{}", table, in_quotes(name),
                        in_quotes(pin.version), in_quotes(pin.source), blob_fields(pin.blob));
  }
  return text;
}

std::string format_list(const std::string& key, const Strings& values) {
  Strings items;
  for (const std::string& value : values) items.push_back(in_quotes(value));
  if (items.empty()) return {};
  return items.size() == 1 ? fmt::format("{} = [{}]\n", key, items[0])
                           : fmt::format("{} = [\n  {},\n]\n", key, join(items, ",\n  "));
}

std::string format_sources(const std::string& prefix, const SourcePins& sources) {
  std::string text;
  for (const auto& [name, pin] : sources) {
    const std::string table = fmt::format("{}sources.{}", prefix, in_quotes(name));
    text += fmt::format(
        "\n[{}]\nversion = {}\nsource = {}\n{}inspected_with = {}\ncompiled = {}\nhas_kernels = "
        "{}\n{}{}{}{}",
        table, in_quotes(pin.metadata.version), in_quotes(pin.source),
        pin.blob
            ? blob_fields(*pin.blob)
            : fmt::format("commit = {}\ntag = {}\n", in_quotes(pin.commit), in_quotes(pin.tag)),
        in_quotes(pin.inspected_with), pin.compiled, pin.has_kernels,
        format_list("dependencies", pin.metadata.dependencies),
        format_list("extras", pin.metadata.extras),
        format_list("build_requirements", pin.build_requirements),
        format_files(table + ".wheels", pin.build_wheels));
  }
  return text;
}

template <typename T>
T value_of(const toml::node& node, std::string_view what) {
  // toml++ converts a float to an integer before it has checked the range.
  if (const auto value = node.is_floating_point() ? std::nullopt : node.value<T>()) return *value;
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

const toml::table& table_at(const toml::node& lock, const std::string& path) {
  static const toml::table none;
  const toml::table* table = lock.at_path(path).as_table();
  return table == nullptr ? none : *table;
}

Strings list_at(const toml::node& table, const std::string& path) {
  const toml::node* node = table.at_path(path).node();
  if (node == nullptr) return {};
  if (!node->is_array()) throw Error(fmt::format("`{}` is not a list", path));
  Strings values;
  for (const toml::node& value : *node->as_array())
    values.push_back(value_of<std::string>(value, path));
  return values;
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

OsPins read_debs(const toml::table& lock, const std::string& prefix) {
  OsPins pins;
  for (const auto& [archive, url] : table_at(lock, prefix + "mirrors")) {
    pins.mirrors[std::string(archive.str())] = value_of<std::string>(url, archive.str());
  }
  for (const auto& [archive, node] : table_at(lock, prefix + "snapshots")) {
    pins.snapshots[std::string(archive.str())] = {field<std::string>(node, "label"),
                                                  field<std::string>(node, "date")};
  }
  for (const auto& [archive, keys] : table_at(lock, prefix + "keys")) {
    pins.keys[std::string(archive.str())] =
        base64_decode(value_of<std::string>(keys, archive.str()));
  }
  if (!table_at(lock, prefix + "rpms").empty()) pins.format = PackageFormat::rpm;
  for (const auto& [name, node] : table_at(lock, prefix + pins.kind() + "s")) {
    const OsPin pin{field<std::string>(node, "version"), field<std::string>(node, "archive"),
                    field<std::string>(node, "path"), read_blob(node), field<int>(node, "step")};
    if (!pins.mirrors.contains(pin.archive)) {
      throw Error(fmt::format("the archive `{}` has no mirror", pin.archive));
    }
    pins.packages.emplace(package_name(name), pin);
  }
  return pins;
}

FilePins read_files(const toml::node& lock, const std::string& table) {
  FilePins pins;
  for (const auto& [name, node] : table_at(lock, table)) {
    pins.emplace(package_name(name), FilePin{field<std::string>(node, "version"),
                                             field<std::string>(node, "source"), read_blob(node)});
  }
  return pins;
}

SourcePins read_sources(const toml::table& lock) {
  SourcePins sources;
  for (const auto& [name, node] : table_at(lock, "sources")) {
    SourcePin pin{.metadata = {package_name(name), field<std::string>(node, "version"),
                               list_at(node, "dependencies"), list_at(node, "extras")},
                  .source = field<std::string>(node, "source"),
                  .commit = node.at_path("commit").value_or(""),
                  .tag = node.at_path("tag").value_or(""),
                  .inspected_with = field<std::string>(node, "inspected_with"),
                  .compiled = field<bool>(node, "compiled"),
                  .has_kernels = field<bool>(node, "has_kernels"),
                  .build_requirements = list_at(node, "build_requirements"),
                  .build_wheels = read_files(node, "wheels")};
    if (pin.commit.empty()) pin.blob = read_blob(node);
    sources.emplace(package_name(name), pin);
  }
  return sources;
}

std::string format_layers(const std::string& prefix, const LayerRecords& layers) {
  std::set<std::string> tables;
  for (const auto& [key, layer] : layers) {
    tables.insert(fmt::format(
        "\n[[{}layers]]\nname = {}\nkey = \"{}\"\n{}diff_id = \"{}\"\nfacts = {{ sha256 "
        "= \"{}\", size = {} }}\n",
        prefix, in_quotes(layer.name), key.hex(), blob_fields(layer.blob), layer.diff_id.hex(),
        layer.facts.digest.hex(), layer.facts.size));
  }
  return join({tables.begin(), tables.end()}, "");
}

LayerRecords read_layers(const toml::table& lock) {
  LayerRecords layers;
  for (size_t i = 0; lock["layers"][i]; ++i) {
    const toml::node* node = lock["layers"][i].node();
    const auto digest = [&](const char* key) {
      return Digest::from_hex(field<std::string>(*node, key));
    };
    layers.emplace(digest("key"),
                   LayerRecord{field<std::string>(*node, "name"),
                               read_blob(*node),
                               digest("diff_id"),
                               {digest("facts.sha256"), field<uint64_t>(*node, "facts.size")}});
  }
  return layers;
}

std::string format_system(const std::string& prefix, const Lock& lock) {
  std::string text = fmt::format("\n[{}system]\n", prefix);
  const auto add = [&](const char* key, const std::string& value) {
    text += fmt::format("{} = {}\n", key, in_quotes(value));
  };
  if (lock.platform != Platform()) add("platform", lock.platform.str());
  if (lock.base_image) add("image", lock.base_image->str());
  add("glibc", lock.glibc.str());
  if (lock.python) {
    add("python", lock.python->path);
    add("python_version", lock.python->version.str());
  }
  if (lock.base_cuda) add("cuda", lock.base_cuda->version.str());
  if (lock.base_cuda) {
    text += fmt::format("has_nvrtc = {}\nfrom_packages = {}\n", lock.base_cuda->has_nvrtc,
                        lock.base_cuda->from_packages);
  }
  if (lock.base_cuda && lock.base_cuda->cudnn) add("cudnn", lock.base_cuda->cudnn->str());
  return text;
}

void read_system(const toml::table& table, Lock& lock) {
  const auto text = [&](const std::string& key) {
    return field<std::string>(table, "system." + key);
  };
  const auto has = [&](const char* key) { return table_at(table, "system").contains(key); };
  lock.glibc = Version::leading(text("glibc"));
  if (has("platform")) lock.platform = Platform::parse(text("platform"));
  if (has("image")) lock.base_image = Digest::parse(text("image"));
  if (has("python")) lock.python = {text("python"), Version::leading(text("python_version"))};
  if (has("cuda")) {
    lock.base_cuda = {Version::leading(text("cuda")),
                      has("cudnn") ? std::optional(Version::leading(text("cudnn"))) : std::nullopt,
                      field<bool>(table, "system.has_nvrtc"),
                      field<bool>(table, "system.from_packages")};
  }
}

Lock parse_lock(const toml::table& table) {
  Lock lock;
  read_system(table, lock);
  lock.debs = read_debs(table, "");
  lock.wheels = read_files(table, "wheels");
  lock.conda = read_files(table, "conda");
  lock.sources = read_sources(table);
  lock.nvcc = read_files(table, "nvcc");
  for (const auto& [name, node] : table_at(table, "downloads"))
    lock.downloads.emplace(name.str(), read_blob(node));
  lock.stage = {list_at(table, "stage.wanted"), read_debs(table, "stage."),
                read_files(table, "stage.wheels")};
  lock.tool_debs = read_debs(table, "tools.");
  lock.tool_wheels = read_files(table, "tools.wheels");
  lock.layers = read_layers(table);
  for (const auto& [key, values] : table_at(table, "request")) {
    const std::string name(key.str());
    lock.request[name] = list_at(table, "request." + name);
  }
  return lock;
}

/// A file that was cut short or badly merged may still be valid TOML.
std::string pin_count(const LockFile& locks) {
  std::ptrdiff_t count = 0;
  for (const auto& [label, lock] : locks) count += std::ranges::count(format_pins(lock), '\n');
  return std::to_string(count);
}

/// `prefix` leads the name of each table.
std::string format_image(const std::string& prefix, const Lock& lock) {
  std::string text = fmt::format("\n[{}request]\n", prefix);
  for (const auto& [key, values] : lock.request) text += format_list(key, values);
  text += format_system(prefix, lock) + format_debs(prefix, lock.debs) +
          format_files(prefix + "conda", lock.conda) +
          format_files(prefix + "wheels", lock.wheels) + format_sources(prefix, lock.sources) +
          format_files(prefix + "nvcc", lock.nvcc);
  for (const auto& [name, blob] : lock.downloads)
    text += fmt::format("\n[{}downloads.{}]\n{}", prefix, in_quotes(name), blob_fields(blob));
  if (!lock.stage.wanted.empty())
    text += fmt::format("\n[{}stage]\n{}", prefix, format_list("wanted", lock.stage.wanted));
  return text + format_debs(prefix + "stage.", lock.stage.debs) +
         format_files(prefix + "stage.wheels", lock.stage.wheels) +
         format_debs(prefix + "tools.", lock.tool_debs) +
         format_files(prefix + "tools.wheels", lock.tool_wheels) +
         format_layers(prefix, lock.layers);
}

}  // namespace

std::string format_lock(const LockFile& locks) {
  std::string text = fmt::format(
      "# Written by `cudaimg lock`. Commit this file, and edit the spec instead of it.\n"
      "format = {}\npins = {}\n",
      kFormat, pin_count(locks));
  for (const auto& [label, lock] : locks)
    text += format_image(label.empty() ? "" : fmt::format("images.{}.", in_quotes(label)), lock);
  return text;
}

LockFile read_lock(const fs::path& file) {
  const std::string text = read_text(file);
  if (!trim(text).empty() && text.find("`cudaimg lock`") == std::string::npos &&
      text.find("[request]") == std::string::npos) {
    throw InvalidInput(fmt::format("`{}` is some other program's lock", file.string()),
                       "give the spec another name");
  }
  std::string problem;
  try {
    const toml::table table = toml::parse(text);
    if (const int format = field<int>(table, "format"); format > kFormat) {
      throw InvalidInput(fmt::format("`{}` is in lock format {}, and this cudaimg reads up to {}",
                                     file.string(), format, kFormat),
                         "upgrade cudaimg");
    }
    LockFile locks;
    for (const auto& [label, node] : table_at(table, "images")) {
      if (!node.is_table()) throw Error(fmt::format("the image `{}` is not a table", label.str()));
      locks.emplace(label.str(), parse_lock(*node.as_table()));
    }
    if (locks.empty()) locks.emplace("", parse_lock(table));
    const std::string expected = std::to_string(field<int>(table, "pins"));
    if (expected == pin_count(locks)) return locks;
    problem = fmt::format("it should hold {} pins, and holds {}", expected, pin_count(locks));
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

LayerRecords recorded_layers(const LockFile& locks) {
  LayerRecords layers;
  for (const auto& [label, lock] : locks) layers.insert(lock.layers.begin(), lock.layers.end());
  return layers;
}

std::string format_pins(const Lock& lock) {
  std::string text;
  const auto add = [&](const std::string& kind, const auto& pins) {
    for (const auto& [name, pin] : pins) {
      text += fmt::format("{} {} {} {}\n", kind, name, pin.version, pin.blob.digest.str());
    }
  };
  if (lock.base_image) text += fmt::format("image base {0} {0}\n", lock.base_image->str());
  add(lock.debs.kind(), lock.debs.packages);
  add("wheel", lock.wheels);
  for (const auto& [name, pin] : lock.sources) {
    text += fmt::format("source {} {} {}\n", name, pin.metadata.version, pin.revision());
    add("builds-" + name, pin.build_wheels);
  }
  add("conda", lock.conda);
  add("nvcc", lock.nvcc);
  for (const auto& [name, blob] : lock.downloads) {
    text += fmt::format(
        "file {} {} {}\n",
        url_escape(name_of(cut(name, '?').first)) + "@" + Digest::of(name).hex().substr(0, 6),
        blob.digest.hex().substr(0, 12), blob.digest.str());
  }
  add("stage-" + lock.stage.debs.kind(), lock.stage.debs.packages);
  add("stage-wheel", lock.stage.wheels);
  add("tool-deb", lock.tool_debs.packages);
  add("tool-wheel", lock.tool_wheels);
  return text;
}

}  // namespace cudaimg
