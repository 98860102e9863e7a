#include "rootfs/system.h"

#include "base/process.h"
#include "rootfs/loader_cache.h"
#include "support.h"

namespace cudaimg {
namespace {

Strings ldconfig_listing(const fs::path& cache) {
  Strings lines = split(run_command({{"/sbin/ldconfig", "-p", "-C", cache}}).out, "\n");
  std::erase_if(lines, [](const std::string& line) {
    return !line.starts_with('\t') || line.find("hwcap") != std::string::npos;
  });
  return lines;
}

}  // namespace

TEST_CASE("ldconfig reads a rewritten loader cache, in the order that it wrote") {
  const TempPath directory = temporary_directory();
  LoaderCache cache(read_file("/etc/ld.so.cache"), Platform::host());
  CHECK(cache.find("libc.so.6").value().ends_with("/libc.so.6"));
  write_file(directory / "same", cache.serialize());
  CHECK(ldconfig_listing(directory / "same") == ldconfig_listing("/etc/ld.so.cache"));

  LoaderCache fresh("", Platform::host());
  for (const char* path : {"/old/liba.so.9", "/x/libb.so", "/x/liba.so.10", "/new/liba.so.9"}) {
    fresh.add(path);
  }
  write_file(directory / "fresh", fresh.serialize());
  Strings paths;
  for (const std::string& line : ldconfig_listing(directory / "fresh"))
    paths.push_back(split(line, " ").back());
  CHECK(paths == Strings{"/x/libb.so", "/x/liba.so.10", "/new/liba.so.9", "/old/liba.so.9"});
}

TEST_CASE("an image's user is found by name or number") {
  const auto find = [](const std::string& user) {
    return find_account(user, "root:x:0:0::/root:/bin/sh\nme:x:1000:100::/home/me:/bin/sh\n",
                        "users:x:100:\nvideo:x:44:you,me\n");
  };
  CHECK(find("").home == "/root");
  CHECK(find("me").owner == Owner{1000, 100});
  CHECK(find("1000").groups == std::vector<uint32_t>{44});
  CHECK(find("me:video").owner == Owner{1000, 44});
  CHECK(find("5").owner == Owner{5, 0});
  CHECK(find_account("5:6", "", "").owner == Owner{5, 6});
  check_contains(failure_of([&] { find("rot"); }), "did you mean `root`?");
  check_contains(failure_of([&] { find("me:wheel"); }), "no group named `wheel`");
}

}  // namespace cudaimg
