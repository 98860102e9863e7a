#include "files/file_set.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "archive/confined.h"
#include "archive/reader.h"
#include "archive/tar.h"
#include "archive/zip.h"

namespace cudaimg {
namespace {

uint32_t mode_for(bool executable) {
  return executable ? 0755 : 0644;
}

bool is_executable(const fs::path& path) {
  return (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

/// Returns false if it found nothing to take.
bool list(const fs::path& directory, const std::string& prefix, const IgnoreRules& rules,
          std::vector<FileSet::Member>& members) {
  const size_t before = members.size();
  for (const fs::directory_entry& child : fs::directory_iterator(directory)) {
    Entry entry{.path = prefix + child.path().filename().string()};
    bool wanted = !rules.ignores(child);
    if (child.is_symlink()) {
      entry.type = EntryType::symlink;
      entry.mode = 0777;
      entry.target = fs::read_symlink(child);
    } else if (child.is_directory()) {
      entry.type = EntryType::directory;
      entry.mode = 0755;
      if ((wanted || !rules.prunes(child)) && list(child, entry.path + "/", rules, members))
        wanted = true;
    } else if (wanted && child.is_regular_file()) {
      entry.mode = mode_for(is_executable(child));
    } else {
      wanted = false;
    }
    if (wanted) members.push_back({std::move(entry), {}});
  }
  return members.size() > before;
}

/// A layer is cached under the digests of its files, so one that has been edited meanwhile must not
/// get in.
Content checked_content(const fs::path& path, const std::string& digest) {
  return [path, digest](const Sink& sink) {
    Sha256 hash;
    File::open(path).stream([&](Bytes bytes) {
      hash.update(bytes);
      sink(bytes);
    });
    if (hash.finish().hex() != digest)
      throw Error(fmt::format("`{}` changed during the build", path.string()));
  };
}

void read_zip(const fs::path& path, const EntrySink& sink) {
  const ZipReader zip(path);
  for (const auto* members : {&zip.directories(), &zip.entries()}) {
    for (const ZipEntry& member : *members) {
      // Windows PowerShell writes backslashes.
      const std::string name =
          member.unix_mode == 0 ? replace_all(member.name, "\\", "/") : member.name;
      const std::string place = clean_path(name);
      const uint32_t mode = member.unix_mode & 0777U;
      if (place.empty()) continue;
      if (name.ends_with('/')) {
        sink({.path = place, .type = EntryType::directory, .mode = 0755}, {});
      } else if (S_ISLNK(member.unix_mode)) {
        limit::kPath.check(member.checksum.size, "a link's target");
        sink({.path = place, .type = EntryType::symlink, .mode = 0777, .target = zip.read(member)},
             {});
      } else {
        sink({.path = place, .mode = mode == 0 ? 0644 : mode, .size = member.checksum.size},
             [&](const Sink& content) { zip.stream(member, content); });
      }
    }
  }
}

void read_archive(const fs::path& path, const EntrySink& sink) {
  if (const File file = File::open(path); file.size() > 4 && file.read_at(0, 4) == "PK\3\4")
    return read_zip(path, sink);
  ArchiveReader tar(path, ArchiveReader::Format::tar);
  while (auto entry = tar.next()) {
    if (entry->path.empty() || entry->type == EntryType::device) continue;
    entry->mode &= 0777U;
    entry->owner = {};
    entry->time = kFileTime;
    if (entry->type != EntryType::file) entry->size = 0;
    sink(*entry, entry->type == EntryType::file
                     ? Content([&](const Sink& content) { tar.stream(content); })
                     : Content());
  }
}

}  // namespace

FileSet FileSet::directory(const fs::path& path, const IgnoreRules& rules, Workspace& workspace) {
  // Below this size, hashing a file is quicker than looking up its record.
  constexpr uint64_t kWorthRecording = 128 << 10;
  std::vector<Member> members;
  list(path, "", rules, members);
  std::ranges::sort(members, {},
                    [](const Member& member) -> const std::string& { return member.entry.path; });
  parallel_for(members.size(), workspace.processors().count(), [&](size_t i) {
    if (members[i].entry.type != EntryType::file) return;
    const fs::path file = path / members[i].entry.path;
    const Blob blob =
        fs::file_size(file) < kWorthRecording ? hash_file(file) : workspace.cache().identify(file);
    members[i].entry.size = blob.size;
    members[i].digest = blob.digest.hex();
  });
  const auto each = [path, members](const EntrySink& sink) {
    for (const auto& [entry, hash] : members)
      sink(entry, hash.empty() ? Content() : checked_content(path / entry.path, hash));
  };
  return {digest_of(members, [](const Entry&) { return true; }), each, members};
}

FileSet FileSet::file(const std::string& name, bool executable, const Blob& blob,
                      const Obtain& obtain) {
  const Entry entry{.path = name, .mode = mode_for(executable), .size = blob.size};
  return {Digest::of_list({name, std::to_string(entry.mode), blob.digest.hex()}),
          [entry, blob, obtain](const EntrySink& sink) {
            sink(entry, checked_content(obtain(), blob.digest.hex()));
          }};
}

FileSet FileSet::archive(const Blob& blob, const Obtain& obtain) {
  return {blob.digest, [obtain](const EntrySink& sink) { read_archive(obtain(), confined(sink)); }};
}

FileSet FileSet::local(const fs::path& path, const IgnoreRules& rules, Workspace& workspace) {
  if (fs::is_directory(path)) return directory(path, rules, workspace);
  return file(path.filename(), is_executable(path), workspace.cache().identify(path),
              [path] { return path; });
}

FileSet FileSet::under(const std::string& directory) const {
  return {Digest::of_list({directory, digest.hex()}),
          [directory, inner = each](const EntrySink& sink) {
            inner([&](Entry entry, const Content& content) {
              entry.path = clean_path(directory + "/" + entry.path);
              if (entry.type == EntryType::hard_link)
                entry.target = clean_path(directory + "/" + entry.target);
              sink(entry, content);
            });
          }};
}

Digest digest_of(const std::vector<FileSet::Member>& members,
                 const std::function<bool(const Entry&)>& counts) {
  Strings items;
  for (const auto& [entry, digest] : members) {
    items.insert(items.end(),
                 {entry.path, fmt::format("{} {} {} {}", static_cast<char>(entry.type), entry.mode,
                                          counts(entry) ? digest : "", entry.target)});
  }
  return Digest::of_list(items);
}

Blob store_as_tar(const std::function<void(const EntrySink&)>& each, const Cache& cache) {
  BlobWriter tar(cache.blobs());
  each([&](const Entry& entry, const Content& content) {
    tar.write(tar_header(entry));
    if (content) content([&](Bytes bytes) { tar.write(bytes); });
    tar.write(tar_padding(entry.size));
  });
  tar.write(tar_end());
  return tar.commit();
}

}  // namespace cudaimg
