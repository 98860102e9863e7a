#include <atomic>
#include <thread>

#include "base/digest.h"
#include "base/ini.h"
#include "base/tasks.h"
#include "base/version.h"
#include "support.h"

namespace cudaimg {

TEST_CASE("a malformed digest is refused with the reason") {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"", "not a sha256 digest"},
      {"md5:" + std::string(32, 'a'), "not a sha256 digest"},
      {"sha256:" + std::string(63, 'a'), "64 lowercase hex"},
      {"sha256:" + std::string(64, 'A'), "64 lowercase hex"},
      {"sha256:../" + std::string(61, 'a'), "64 lowercase hex"},
  };
  for (const auto& row : rows)
    check_contains(failure_of([&] { Digest::parse(row.first); }), row.second);
}

TEST_CASE("digests match the published values") {
  CHECK(Digest::of("abc").hex() ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(Digest::of("").base64url() == "47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU");
  CHECK(Digest::of_list({"ab", "c"}) != Digest::of_list({"a", "bc"}));
}

TEST_CASE("versions compare by number, and match by whole fields") {
  CHECK(Version::leading("9.10") > Version::leading("9.9"));
  CHECK(Version::leading("2.36-9+deb12u1") == Version{2, 36});
  CHECK(Version::leading("12.3.101.post1").str() == "12.3.101");
  CHECK(Version{9, 10, 2}.starts_with({9, 10}));
  CHECK_FALSE(Version{9, 10, 2}.starts_with({9, 1}));
  for (const char* text : {"", "12.", "v12", "12.x", "99999999999"})
    CHECK_FALSE(Version::parse(text));
}

TEST_CASE("logins are removed from URLs, and nothing else is") {
  CHECK(without_credentials("-i https://me:p@ss@host/a@b and http://token@x") ==
        "-i https://host/a@b and http://x");
  const std::string text = "`https://me@a/b?key=1#part`, git+ssh://git:pw@c/d#e why?";
  CHECK(without_credentials(text) == "`https://a/b?key=1#part`, git+ssh://git@c/d#e why?");
  CHECK(without_credentials(text, UrlQuery::drop) == "`https://a/b`, git+ssh://git@c/d why?");
  CHECK(without_credentials(text, UrlQuery::hash) == "`https://a/b?" +
                                                         Digest::of("key=1").hex().substr(0, 12) +
                                                         "#part`, git+ssh://git@c/d#e why?");
  CHECK(without_credentials("tool @ https://host/x mail@host") ==
        "tool @ https://host/x mail@host");
}

TEST_CASE("only a near word is suggested") {
  CHECK(did_you_mean("cudn", {"base", "cudnn", "pip"}) == "did you mean `cudnn`?");
  CHECK(did_you_mean("pytohn", {"python"}) == "did you mean `python`?");
  CHECK(did_you_mean("ports", {"base", "cudnn", "pip"}).empty());
}

TEST_CASE("INI values continue on lines that are indented further") {
  auto sections = parse_ini("[a]\r\n  One = 1\n  two: x\n     y\n; no\n[b]\nk=u:v", "=:");
  CHECK(sections["a"] == IniSection{{"One", "1"}, {"two", "x\ny"}});
  CHECK(sections["b"]["k"] == "u:v");
}

TEST_CASE("slots bound the work in progress") {
  Slots slots(2);
  std::atomic<int> running = 0;
  std::atomic<bool> exceeded = false;
  std::atomic<int> done = 0;
  parallel_for(40, 8, [&](size_t index) {
    slots.run(index % 3, [&] {
      if (++running > 2) exceeded = true;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      --running;
      ++done;
    });
  });
  CHECK_FALSE(exceeded);
  CHECK(done == 40);
}

TEST_CASE("a failure in parallel work reaches the caller") {
  const auto work = [](size_t index) {
    if (index == 5) throw Error("five");
  };
  CHECK(failure_of([&] { parallel_for(10, 4, work); }) == "error: five\n");
}

}  // namespace cudaimg
