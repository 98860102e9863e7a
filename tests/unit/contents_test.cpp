#include <elf.h>

#include <random>

#include "contents/scanner.h"
#include "support.h"

namespace cudaimg {
namespace {

using namespace std::string_view_literals;

std::string fatbin(const std::vector<GpuCode>& targets) {
  std::string entries;
  for (const GpuCode& code : targets) {
    std::string entry;
    append<uint32_t>(entry, code.ptx_version == 0 ? 0x1010002 : 0x1010001);
    append<uint32_t>(entry, 64);
    append(entry, code.size);
    append<uint64_t>(entry, 0);
    append<uint32_t>(entry, code.ptx_version / 10 << 16 | code.ptx_version % 10);
    append(entry, code.architecture);
    append<uint64_t>(entry, 0);
    append<uint64_t>(entry, std::map<char, int>{{'a', 1 << 20}, {'f', 1 << 21}}[code.suffix]);
    entry.resize(64 + code.size);
    entries += entry;
  }
  std::string bytes("\x50\xed\x55\xba\x01\x00\x10\x00"sv);
  append<uint64_t>(bytes, entries.size());
  return bytes + entries;
}

const std::vector<GpuCode> kTargets = {
    {80, 0, 0, 24}, {90, 'a', 0, 3}, {100, 'f', 0, 800}, {120, 0, 87, 16}};

const ElfFacts kFacts = {.soname = "libself.so",
                         .needed = {"libc.so.6"},
                         .runpath = "$ORIGIN",
                         .needed_versions = {{"libc.so.6", {"GLIBC_2.38"}}},
                         .defined_versions = {"SELF_1"},
                         .gpu_code = kTargets};

/// Where a library's parts are. Each of `segments` lasts until the next, and is writable.
struct Layout {
  size_t names;
  size_t dynamic;
  size_t headers;
  std::vector<size_t> segments;
  size_t size;
};

/// A library that has kFacts.
std::string library(const Layout& layout) {
  constexpr uint64_t kBase = 0x400000;
  constexpr size_t kNeeds = 1024;
  constexpr size_t kDefinitions = 1200;
  constexpr Bytes kNames = "\0libc.so.6\0libself.so\0$ORIGIN\0GLIBC_2.38\0SELF_1\0"sv;
  std::string file(layout.size, '\0');
  const auto put = [&](size_t at, const auto&... records) {
    std::string bytes;
    (append(bytes, records), ...);
    file.replace(at, bytes.size(), bytes);
  };
  const auto name = [&](Bytes text) { return static_cast<uint32_t>(kNames.find(text)); };
  const auto segment = [&](uint32_t type, size_t at, size_t size) {
    return Elf64_Phdr{type, at == 0 ? 4U : 6U, at, kBase + at, 0, size, size, 8};
  };
  const size_t count = layout.segments.size();
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG "\2\1\1", 7);
  header.e_type = ET_DYN;
  header.e_machine = EM_X86_64;
  header.e_phoff = layout.headers;
  header.e_phnum = count + 1;
  put(0, header);
  put(layout.headers, segment(PT_DYNAMIC, layout.dynamic, 128));
  for (size_t i = 0; i < count; ++i) {
    const size_t end = i + 1 < count ? layout.segments[i + 1] : layout.size;
    put(layout.headers + (i + 1) * sizeof(Elf64_Phdr),
        segment(PT_LOAD, layout.segments[i], end - layout.segments[i]));
  }
  put(kNeeds, Elf64_Verneed{1, 2, name("libc"), 16, 0}, Elf64_Vernaux{0, 0, 2, name("GLIBC"), 16},
      Elf64_Vernaux{0, VER_FLG_WEAK, 3, name("SELF"), 0});
  put(kDefinitions, Elf64_Verdef{1, 0, 1, 1, 0, 20, 0}, Elf64_Verdaux{name("SELF"), 0});
  put(layout.dynamic, Elf64_Dyn{DT_NEEDED, {name("libc")}}, Elf64_Dyn{DT_SONAME, {name("libself")}},
      Elf64_Dyn{DT_RUNPATH, {name("$")}}, Elf64_Dyn{DT_STRTAB, {kBase + layout.names}},
      Elf64_Dyn{DT_STRSZ, {kNames.size()}}, Elf64_Dyn{DT_VERNEED, {kBase + kNeeds}},
      Elf64_Dyn{DT_VERDEF, {kBase + kDefinitions}});
  file.replace(layout.names, kNames.size(), kNames);
  // A signature that is only a constant, and then a real one.
  const std::string code = fatbin({{}}).substr(0, 16) + std::string(64, '\xff') + fatbin(kTargets);
  return file.replace(2048, code.size(), code);
}

const Layout kSmall = {512, 4096, 64, {0, 4096}, 5000};

LayerContents scan(const std::string& path, Bytes content, size_t piece = 1 << 16) {
  LayerScanner scanner;
  scanner.begin({.path = path, .size = content.size()});
  for (size_t at = 0; at < content.size(); at += piece) scanner.write(content.substr(at, piece));
  return LayerContents::parse(scanner.finish());
}

TEST_CASE("a library is read in pieces of any size") {
  for (const size_t piece : {1, 3, 7, 8, 63, 64, 1000, 5000}) {
    CAPTURE(piece);
    CHECK(scan("lib", library(kSmall), piece).binaries.at("lib") == kFacts);
  }
}

TEST_CASE("a large library is read wherever its tables have been moved") {
  constexpr size_t kM = 1 << 20;
  const std::vector<size_t> segments = {0, 10 * kM, 19 * kM};
  const std::map<std::string, Layout> rows = {
      {"as linked", {7 * kM, 10 * kM, 64, segments, 20 * kM}},
      {"names appended", {19 * kM, 10 * kM, 64, segments, 20 * kM}},
      {"both appended", {19 * kM + 128, 19 * kM, 64, segments, 20 * kM}},
      {"names first", {19 * kM, 19 * kM + 128, 64, segments, 20 * kM}},
      {"appended in two runs", {10 * kM, 19 * kM, 64, segments, 20 * kM}},
      {"headers appended too", {19 * kM + 512, 19 * kM + 1024, 19 * kM, segments, 20 * kM}},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(scan("lib", library(row.second)).binaries.at("lib") == kFacts);
  }
  const Layout out_of_reach = {9 * kM, 10 * kM, 64, segments, 20 * kM};
  CHECK(scan("lib", library(out_of_reach)).binaries.at("lib") == ElfFacts{.gpu_code = kTargets});
}

TEST_CASE("a large library is kept up to its relocations, which symbols are not taken for") {
  constexpr size_t kM = 1 << 20;
  const auto facts_with = [](const auto& record, size_t start, size_t piece) {
    std::string run;
    while (run.size() < 40'000) append(run, record);
    const std::string file = library({2 * kM, 9 * kM, 64, {0, 9 * kM}, 10 * kM});
    return scan("lib", std::string(file).replace(start, run.size(), run), piece).binaries.at("lib");
  };
  const Elf64_Rela relative{0x1000, R_X86_64_RELATIVE, 0x2000};
  for (const size_t shift : {0, 8, 16}) {
    CAPTURE(shift);
    const size_t piece = 5000 + shift * kM;
    CHECK(facts_with(relative, 3 * kM + shift, piece) == kFacts);
    CHECK(facts_with(Elf64_Sym{1, STT_OBJECT, 0, 20, 0x1000, 8}, kM + shift, piece) == kFacts);
    CHECK(facts_with(relative, kM + shift, piece) == ElfFacts{.gpu_code = kTargets});
  }
}

TEST_CASE("a damaged library never throws, and gives the same facts in any pieces") {
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp)
  const std::string whole = library(kSmall);
  const std::vector<size_t> tables = {0, 64, 128, 512, 1024, 1200, 2128, 2232, 4096, 4160};
  for (int round = 0; round < 1500; ++round) {
    CAPTURE(round);
    std::string file = whole;
    for (int i = 0; i < 3; ++i) {
      const uint64_t word = (random() >> (random() % 64)) ^ (random() % 4 == 0 ? UINT64_MAX : 0);
      std::memcpy(&file[tables[random() % tables.size()] + random() % 24 * 4], &word, 4 << i % 2);
    }
    if (round % 5 == 0) file.resize(random() % file.size());
    CHECK(scan("lib", file).binaries == scan("lib", file, 1 + random() % 200).binaries);
  }
}

TEST_CASE("only x86-64 programs and libraries are binaries") {
  for (const size_t field : {0, 4, 16, 18}) {
    std::string file = library(kSmall);
    file[field] = 1;
    CHECK(scan("lib", file).binaries.empty());
  }
}

TEST_CASE("the files that checks need are kept, and abridged") {
  struct Row {
    std::string path;
    std::string content;
    std::optional<std::string> kept;
  };
  const std::vector<Row> rows = {
      {"etc/passwd", "root:x:0:0", "root:x:0:0"},
      {"etc/ld.so.conf.d/a.conf", "/opt", "/opt"},
      {"etc/shadow", "secret", std::nullopt},
      {"s/a-1.dist-info/RECORD", "a.py,sha256=0123456789abc,5\nb,sha256=01,2\nRECORD,,\n",
       "a.py,sha256=01234567,5\nb,sha256=01,2\nRECORD,,\n"},
      {"s/a-1.dist-info/METADATA", "Name: a\nRequires-Dist: b>1\n\nRequires-Dist: prose\n",
       "Requires-Dist: b>1\n"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.path);
    const auto files = scan(row.path, row.content, 3).files;
    CHECK((files.empty() ? std::nullopt : std::optional(files.at(row.path))) == row.kept);
  }
}

TEST_CASE("every entry comes back, and damaged bytes are refused") {
  LayerScanner scanner;
  scanner.begin({"a/link", EntryType::symlink, 0777, 0, "../b", {1000, 70000}});
  scanner.begin({.path = "a/.wh.gone"});
  scanner.begin({.path = "big", .mode = 04755, .size = 9ULL << 30});
  const std::string bytes = scanner.finish();
  const std::vector<Entry> entries = LayerContents::parse(bytes).entries;
  REQUIRE(entries.size() == 3);
  CHECK((entries[0].type == EntryType::symlink && entries[0].target == "../b"));
  CHECK(entries[0].owner == Owner{1000, 70000});
  CHECK(entries[1].path == "a/.wh.gone");
  CHECK((entries[2].mode == 04755 && entries[2].size == 9ULL << 30));
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(LayerContents::parse(bytes.substr(0, size)), Error);
  }
}

}  // namespace
}  // namespace cudaimg
