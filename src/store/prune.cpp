#include "store/prune.h"

#include <sys/file.h>

#include <algorithm>
#include <vector>

#include "base/tasks.h"
#include "store/usage.h"

namespace cudaimg {
namespace {

using Time = std::chrono::nanoseconds;

struct Item {
  fs::path path;
  std::string part;
  uint64_t bytes = 0;
  Time used{};

  bool is_scratch() const { return part == Cache::kScratch; }
};

std::vector<Item> list_items(const Cache& cache) {
  std::vector<Item> items;
  const auto add = [&](const fs::path& path, const char* part) {
    throw_if_cancelled();
    Item& item = items.emplace_back(Item{path, part});
    walk_tree(path, [&](std::string_view /*path*/, const struct stat& status) {
      item.bytes += std::max<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
    });
  };
  for (const char* part : Cache::kParts) {
    for (const fs::directory_entry& entry : fs::directory_iterator(cache.part(part))) {
      add(entry, part);
      if (std::string_view(part) != "trees") continue;
      // A chroot makes its copy of a tree beside it.
      std::error_code gone;
      for (const fs::directory_entry& inner : fs::directory_iterator(entry, gone)) {
        if (TempPath::is_name(inner.path().filename().native())) add(inner, Cache::kScratch);
      }
    }
  }
  return items;
}

/// Any change to a scratch path counts as a use.
Time used_at(const fs::path& path, bool scratch) {
  struct stat status {};
  // A chroot borrows its binds for a while, so what is away is in use.
  if (lstat(path.c_str(), &status) != 0) return Time::max();
  if (scratch) status.st_atim = status.st_mtim = status.st_ctim;
  return last_use(status);
}

/// When the oldest cudaimg that still runs on this cache started.
Time oldest_start(const Cache& cache) {
  Time oldest = std::chrono::system_clock::now().time_since_epoch();
  for (const fs::directory_entry& entry : fs::directory_iterator(cache.part(Cache::kScratch))) {
    try {
      std::error_code gone;
      if (entry.is_regular_file(gone) && flock(File::open(entry).fd(), LOCK_SH | LOCK_NB) != 0)
        oldest = std::min(oldest, used_at(entry, true));
    } catch (const Error&) {
      continue;  // It has just been removed.
    }
  }
  return oldest;
}

void count(const Item& item, DiskUse& use) {
  ++use.entries;
  use.bytes += item.bytes;
}

}  // namespace

std::map<std::string, DiskUse> measure(const Cache& cache) {
  std::map<std::string, DiskUse> parts;
  for (const char* part : Cache::kParts) parts[part];
  for (const Item& item : list_items(cache)) {
    if (item.bytes > 0) count(item, parts[item.part]);
  }
  return parts;
}

Pruned prune(const Cache& cache, std::optional<uint64_t> limit) {
  std::vector<Item> items = list_items(cache);
  const UseLock lock(cache.blobs().directory(), UseLock::Holder::pruner);
  const Time in_use_from = oldest_start(cache);
  uint64_t total = 0;
  for (Item& item : items) {
    item.used = used_at(item.path, item.is_scratch());
    total += item.bytes;
  }
  std::ranges::sort(items, {},
                    [](const Item& item) { return std::pair(!item.is_scratch(), item.used); });

  Pruned result;
  for (const Item& item : items) {
    throw_if_cancelled();
    const bool surplus = limit ? total > *limit : item.used < in_use_from - std::chrono::days(30);
    if (item.used >= in_use_from || !(surplus || item.is_scratch())) {
      count(item, result.kept);
      continue;
    }
    remove_tree(item.path);
    if (fs::exists(item.path)) throw_errno("remove", item.path.native());
    total -= item.bytes;
    count(item, result.removed);
  }
  return result;
}

}  // namespace cudaimg
