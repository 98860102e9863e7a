#include "archive/tar.h"
#include "cli/image_argument.h"
#include "conda/package.h"
#include "contents/scanner.h"
#include "debian/control.h"
#include "net/url.h"
#include "python/names.h"
#include "python/specifiers.h"
#include "spec/variants.h"
#include "support.h"

namespace cudaimg {
namespace {

/// The paths that a conda package installs, whose archive ends with `members`.
Strings install_conda(const std::string& members, const std::string& paths = "[]") {
  const TempPath directory = temporary_directory();
  const std::string tar = tar_file("info/index.json", R"({"name": "odd", "build": "0"})") +
                          tar_file("info/paths.json", R"({"paths": )" + paths + "}") + members +
                          std::string(tar_end());
  write_file(directory / "odd.tar.bz2", tar);
  Workspace workspace(directory / "cache", 1, true);
  Strings installed;
  CondaPackage({"1", file_url(directory / "odd.tar.bz2"), Blob::of(tar)}, workspace)
      .install({3, 12},
               [&](const Entry& entry, const Content&) { installed.push_back(entry.path); });
  return installed;
}

}  // namespace

TEST_CASE("a conda package stays in its prefix") {
  const auto link = [](EntryType type, const std::string& target) {
    return tar_header({.path = "link", .type = type, .target = target});
  };
  const std::vector<std::pair<std::string, std::string>> rows = {
      {tar_file("../../etc/passwd", ""), "leads out of its archive"},
      {link(EntryType::symlink, "/etc") + tar_file("link/passwd", ""), "through a link"},
      {link(EntryType::hard_link, "/etc/shadow"), "the archive does not hold"},
  };
  for (const auto& row : rows)
    check_contains(failure_of([&] { install_conda(row.first); }), row.second);
  CHECK(install_conda(tar_file("/a", "text"), R"([{"_path": "a", "prefix_placeholder": ""}])") ==
        Strings{"opt/conda/a", "opt/conda/conda-meta/odd-1-0.json"});
}

TEST_CASE("a layer's metadata cannot take all memory") {
  const std::string content(30 << 20, 'x');
  LayerScanner scanner;
  const auto fill = [&] {
    for (int i = 0; i < 20; ++i) {
      scanner.begin({.path = "etc/ld.so.conf", .size = content.size()});
      scanner.write(content);
    }
  };
  check_contains(failure_of(fill), "the layer's metadata has more than");
}

TEST_CASE("control files are read as Debian's policy defines them") {
  const auto paragraphs =
      control_paragraphs("\n\n# URIs: no\nuris: a\n\tb\n c\nSuites:x\n \t\nTypes: deb\r\n\r\nA: 1");
  REQUIRE(paragraphs.size() == 3);
  CHECK(control_field(paragraphs[0], "URIs") == "a\n\tb\n c");
  CHECK(control_field(paragraphs[0], "Suites") == "x");
  CHECK(control_field(paragraphs[0], "Suite").empty());
  CHECK(control_field(paragraphs[1], "Types") == "deb");
  CHECK(control_field(paragraphs[2], "A") == "1");
}

TEST_CASE("a requirement's name is found in each of its forms") {
  for (const char* line : {"A.b", "a_b[x]", "a-b (>=1)", "a-b@https://x/y", "a-b --hash=sha256:0"})
    CHECK(required_package(line) == "a-b");
  for (const char* line : {"", "-r a", "./a", "a/b", "https://x/a", "a-1-py3-none-any.whl"})
    CHECK(required_package(line).empty());
}

TEST_CASE("requires-python is held to the release, if that is known") {
  for (const char* fitting :
       {"", ">=3.9, <3.12", "==3.11.*", "~=3.9", "~=3.11.1", "!=3.11", ">3.11"})
    CHECK(allows_python(fitting, {3, 11, 2}));
  for (const char* unfit :
       {">=3.11.5", "<3.11", "==3.12.*", "~=3.10.1", "!=3.11.*", ">=3.9,<=3.11"})
    CHECK_FALSE(allows_python(unfit, {3, 11, 2}));
  CHECK(allows_python(">=3.11.5", {3, 11}));
}

TEST_CASE("text from a web page or a shell is read, or its fault is named") {
  const TempPath directory = temporary_directory();
  const auto load = [&](const std::string& text) {
    write_file(directory / "app.yaml", text);
    return read_requirements(load_spec(directory / "app.yaml").pip, directory.path());
  };
  CHECK(load("base: debian:12\npip: six\u00a0==1").packages.at(0).value == "six ==1");
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"name:\u00a0a\nbase: debian:12\n", "no-break space"},
      {"base: debian:12\nuser\u200b: a\n", "zero-width space"},
      {"base: debian:12\npip: ['\"six\"']\n", "remove the quotes"},
  };
  for (const auto& row : rows) check_contains(failure_of([&] { load(row.first); }), row.second);
}

TEST_CASE("requirements as people save them ask for the same as the clean file") {
  const TempPath directory = temporary_directory();
  const auto lines_of = [&](const std::string& pip, const std::string& file) {
    write_file(directory / "app.yaml", "base: debian:12\n" + pip);
    write_file(directory / "mes dépendances.txt", file);
    return read_requirements(load_spec(directory / "app.yaml").pip, directory.path()).all_lines();
  };
  const std::string clean = "numpy \\\n==2.3.1\nsix  # why\n";
  const std::string windows = replace_all(clean, "\n", "\r\n");
  std::string utf16 = "\xff\xfe";
  for (const char c : windows) utf16 += {c, '\0'};
  for (const std::string& text : {clean, windows, "\xef\xbb\xbf" + windows, utf16}) {
    CAPTURE(text);
    CHECK(lines_of("pip: [-r mes dépendances.txt]", text) == Strings{"numpy ==2.3.1", "six"});
  }
  CHECK(lines_of("pip:\n", "").empty());
  CHECK(lines_of("packages: &both [six]\npip: *both", "") == Strings{"six"});
}

TEST_CASE("a local image without its prefix is not taken for one in a registry") {
  const TempPath directory = temporary_directory();
  for (const char* name : {"oci-layout", "app.tar"}) write_file(directory / name, "");
  check_contains(failure_of([&] { parse_image_argument(directory.path()); }), "write oci:");
  check_contains(failure_of([&] { parse_image_argument(directory / "app.tar"); }), "oci-archive:");
  CHECK(std::holds_alternative<ImageName>(parse_image_argument("team/app.tar")));
}

TEST_CASE("UTF-16 without its mark is not mistaken for UTF-8") {
  const TempPath directory = temporary_directory();
  write_file(directory / "r.txt", Bytes("s\0i\0x\0", 6));
  check_contains(failure_of([&] { read_text(directory / "r.txt"); }), "not UTF-8 text, at line 1");
}

}  // namespace cudaimg
