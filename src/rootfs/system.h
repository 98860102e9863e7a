#pragma once

#include <optional>

#include "archive/entry.h"
#include "archive/root.h"
#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"

namespace cudaimg {

/// The content of a file in `root`; empty if there is none.
std::string read_or_empty(const Root& root, std::string_view path);

/// The first platform whose loader is in `root`; the default if there is none.
Platform platform_of(const Root& root);

/// The absolute path, inside `root`, of the directory that holds glibc. Throws InvalidInput if
/// there is none.
std::string glibc_directory(const Root& root, Platform platform);
Version glibc_version(const Root& root);

/// "ID:VERSION_ID" from os-release, such as "debian:12".
std::string os_name(const Root& root);

struct Account {
  std::string name;  ///< Empty for a number that /etc/passwd does not list.
  Owner owner;
  std::vector<uint32_t> groups;
  std::string home = "/";
};

/// Looks up an image's `user`, which is USER or USER:GROUP by name or number, in the text of
/// /etc/passwd and /etc/group. Empty means root. Throws InvalidInput for an unknown name.
Account find_account(const std::string& user, Bytes passwd, Bytes group);

}  // namespace cudaimg
