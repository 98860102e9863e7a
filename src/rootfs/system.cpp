#include "rootfs/system.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>

#include <mutex>

#include "base/handle.h"
#include "base/ini.h"

namespace cudaimg {
namespace {

Handle<FILE, fclose> open_text(Bytes text) {
  return Handle<FILE, fclose>(fmemopen(const_cast<char*>(text.data()), text.size(), "r"));
}

std::optional<uint32_t> parse_id(std::string_view text) {
  const auto number = parse_number(text);
  if (!number || *number >= UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

[[noreturn]] void throw_unknown(const char* kind, std::string_view name, const Strings& known) {
  const std::string advice = did_you_mean(name, known);
  throw InvalidInput(fmt::format("the image has no {} named `{}`", kind, name),
                     advice.empty() ? "a number, such as 1000, needs no account" : advice);
}

void apply_user(std::string_view user, Bytes passwd, Account& account) {
  const auto id = parse_id(user);
  Strings known;
  const auto file = open_text(passwd);
  while (const auto* entry = fgetpwent(file.get())) {
    known.emplace_back(entry->pw_name);
    if (id ? entry->pw_uid != *id : user != entry->pw_name) continue;
    account.owner = {entry->pw_uid, entry->pw_gid};
    account.home = entry->pw_dir;
    account.name = entry->pw_name;
    return;
  }
  if (!id) throw_unknown("user", user, known);
  account.owner.uid = *id;
}

}  // namespace

std::string read_or_empty(const Root& root, std::string_view path) {
  const fs::path file = root.locate(path);
  return fs::is_regular_file(file) ? read_file(file) : std::string();
}

Platform platform_of(const Root& root) {
  for (const Platform platform : Platform::all()) {
    if (root.has(platform->loader)) return platform;
  }
  return {};
}

std::string glibc_directory(const Root& root, Platform platform) {
  for (const std::string& directory : platform.library_directories()) {
    if (root.has(directory + "/libc.so.6")) return directory;
  }
  throw InvalidInput("it has no glibc, which CUDA and manylinux wheels need",
                     "use a base such as debian:12, not one built on musl");
}

Version glibc_version(const Root& root) {
  constexpr Bytes kBanner = "release version ";
  const std::string library =
      read_or_empty(root, glibc_directory(root, platform_of(root)) + "/libc.so.6");
  const size_t at = library.find(kBanner);
  if (at == std::string::npos) throw InvalidInput("its libc.so.6 does not state a glibc version");
  return Version::leading(library.substr(at + kBanner.size(), 16)).first(2);
}

std::string os_name(const Root& root) {
  IniSection fields = parse_ini(read_or_empty(root, "etc/os-release"), "=")[""];
  return replace_all(fields["ID"] + ":" + fields["VERSION_ID"], "\"", "");
}

Account find_account(const std::string& user, Bytes passwd, Bytes group) {
  static std::mutex mutex;  // The C library's readers share their buffers.
  const std::lock_guard lock(mutex);
  const auto [user_part, group_part] = cut(user, ':');
  Account account;
  apply_user(user_part.empty() ? "0" : user_part, passwd, account);

  std::optional<uint32_t> gid = group_part.empty() ? account.owner.gid : parse_id(group_part);
  Strings known;
  const auto file = open_text(group);
  while (const auto* entry = fgetgrent(file.get())) {
    known.emplace_back(entry->gr_name);
    if (!gid && group_part == entry->gr_name) gid = entry->gr_gid;
    for (char* const* member = entry->gr_mem; *member != nullptr; ++member) {
      if (group_part.empty() && account.name == *member) account.groups.push_back(entry->gr_gid);
    }
  }
  if (!gid) throw_unknown("group", group_part, known);
  account.owner.gid = *gid;
  return account;
}

}  // namespace cudaimg
