#include "python/wheel.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ini.h"
#include "python/names.h"
#include "python/record.h"
#include "python/scripts.h"
#include "python/venv.h"

namespace cudaimg {
namespace {

/// A `data` file may name the versioned or 64-bit library directory, both of which are links.
std::string through_library_links(const std::string& path) {
  if (!path.starts_with("lib")) return path;
  const Strings parts = match(path, R"(lib(?:64)?/(python3\.\d+/)?(.*))");
  if (parts.empty()) return path;
  return (parts[1].empty() ? "lib/" : "lib/python/") + parts[2];
}

/// Writes one wheel's files, and keeps its RECORD.
class Installer {
 public:
  Installer(const ZipReader& zip, Record shipped, LayerWriter& layer)
      : zip_(zip), shipped_(std::move(shipped)), layer_(layer) {}

  void add_generated(const std::string& path, Bytes content, uint32_t mode) {
    if (record_.contains(recorded_name(path))) return;
    layer_.add_file(path, content, mode);

    note(path, "sha256=" + Digest::of(content).base64url(), content.size());
  }

  void add_member(const Wheel::Member& member) {
    if (record_.contains(recorded_name(member.path))) return;
    const ZipEntry& entry = *member.entry;
    if (member.script && starts_with(entry, "#!python")) {
      return add_generated(member.path, with_venv_shebang(zip_.read(entry)), 0755);
    }
    layer_.add_zipped(member.path, member.script || entry.executable ? 0755 : 0644, zip_, entry);
    const auto known = shipped_.hash_of(entry.name, entry.checksum.size);
    note(member.path, known ? *known : compute_hash(entry), entry.checksum.size);
  }

  /// RECORD lists itself without a hash.
  void reserve_record(const std::string& path) { record_.set(recorded_name(path), "", ""); }

  void finish(const std::string& record_path) { layer_.add_file(record_path, record_.str()); }

 private:
  static std::string recorded_name(const std::string& path) {
    if (path.starts_with(kSitePackages + "/")) return path.substr(kSitePackages.size() + 1);
    return fs::path(path).lexically_relative(kSitePackages);
  }

  bool starts_with(const ZipEntry& entry, Bytes prefix) const {
    std::string start;
    zip_.stream(entry,
                [&](Bytes bytes) { start += bytes.substr(0, prefix.size() - start.size()); });
    return start == prefix;
  }

  std::string compute_hash(const ZipEntry& entry) const {
    Sha256 hash;
    zip_.stream(entry, [&](Bytes bytes) { hash.update(bytes); });
    return "sha256=" + hash.finish().base64url();
  }

  void note(const std::string& path, const std::string& hash, uint64_t size) {
    record_.set(recorded_name(path), hash, std::to_string(size));
  }

  const ZipReader& zip_;
  Record shipped_;
  LayerWriter& layer_;
  Record record_;
};

}  // namespace

Wheel::Wheel(std::string name, const fs::path& file) : name_(std::move(name)), zip_(file) {
  find_dist_info();
  const std::string format = parse_ini(metadata("WHEEL"), ":")[""]["Wheel-Version"];
  if (!format.starts_with("1.")) {
    throw Error(fmt::format("its Wheel-Version is `{}`, and only 1.x is defined", format));
  }
  for (const ZipEntry& entry : zip_.entries()) members_.push_back(place(entry));
  std::ranges::stable_sort(members_, {}, &Member::path);
  const auto twice = std::ranges::adjacent_find(members_, [](const Member& a, const Member& b) {
    return a.path == b.path && a.entry->checksum != b.entry->checksum;
  });
  if (twice != members_.end()) {
    throw Error(fmt::format("it holds `{}` twice, with different content", twice->entry->name));
  }
}

void Wheel::find_dist_info() {
  for (const ZipEntry& entry : zip_.entries()) {
    const auto [directory, rest] = cut(entry.name, '/');
    if (rest != "WHEEL" || !directory.ends_with(".dist-info")) continue;
    if (!dist_info_.empty() && dist_info_ != directory) {
      throw Error("it has more than one .dist-info directory");
    }
    dist_info_ = directory;
  }
  if (!normalize_package_name(dist_info_).starts_with(name_ + "-")) {
    throw Error(fmt::format("it has no .dist-info/WHEEL for `{}`", name_));
  }
}

std::string Wheel::metadata(const std::string& file) const {
  const auto found = std::ranges::find(zip_.entries(), dist_info_ + "/" + file, &ZipEntry::name);
  return found == zip_.entries().end() ? std::string() : zip_.read(*found);
}

Wheel::Member Wheel::place(const ZipEntry& entry) const {
  const std::string path = clean_path(entry.name);
  if (entry.name.starts_with('/') || path.empty()) {
    throw Error(fmt::format("the path `{}` leads out of its archive", entry.name));
  }
  const auto [top, below] = cut(path, '/');
  if (!top.ends_with(".data") || below.empty()) return {kSitePackages + "/" + path, &entry, false};

  const auto [key, rest] = cut(below, '/');
  const std::string name(rest);
  if (!name.empty()) {
    if (key == "purelib" || key == "platlib") return {kSitePackages + "/" + name, &entry, false};
    if (key == "scripts") return {kVenv + "/bin/" + name, &entry, true};
    if (key == "headers") return {join({kVenvHeaders, name_, name}, "/"), &entry, false};
    if (key == "data") return {kVenv + "/" + through_library_links(name), &entry, false};
  }
  throw Error(fmt::format("`{}` is in no directory that the wheel format defines", entry.name));
}

void Wheel::install(LayerWriter& layer) const {
  const std::string dist_info = kSitePackages + "/" + dist_info_;
  Installer installer(zip_, Record(metadata("RECORD")), layer);
  // What is generated goes first, and so replaces a member of the same name.
  installer.reserve_record(dist_info + "/RECORD");
  installer.add_generated(dist_info + "/INSTALLER", "cudaimg\n", 0644);
  for (const auto& [command, script] : entry_point_launchers(metadata("entry_points.txt"))) {
    installer.add_generated(join({kVenv, "bin", command}, "/"), script, 0755);
  }
  for (const Member& member : members_) {
    try {
      installer.add_member(member);
    } catch (const Error&) {
      std::throw_with_nested(Error(fmt::format("cannot copy `{}`", member.entry->name)));
    }
  }
  installer.finish(dist_info + "/RECORD");
}

}  // namespace cudaimg
