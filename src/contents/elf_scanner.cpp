#include "contents/elf_scanner.h"

#include <algorithm>
#include <array>

namespace cudaimg {
namespace {

/// The most that is kept of one file on a guess. As much again is allowed for the tables
/// themselves.
constexpr uint64_t kMostGuessed = 256 << 20;
constexpr uint64_t kLeastReach = 8 << 20;
/// How often the start of a large file is examined for the end of the tables.
constexpr uint64_t kLookEvery = 16 << 10;
/// More than any real file needs, for its dynamic section or for a table of versions.
constexpr uint64_t kSmallTable = 64 << 10;
/// Bazel writes search paths of tens of kilobytes.
constexpr size_t kMostNameBytes = 1 << 20;

/// How far from the start of a segment the tables may end. They take a sixth of TensorFlow's
/// library. Older linkers put them in one segment with all the code, where a long reach is costly.
uint64_t reach(uint64_t file_size, Elf64_Word segment_flags) {
  return std::clamp<uint64_t>(file_size / ((segment_flags & PF_X) != 0 ? 8 : 4), kLeastReach,
                              kMostGuessed - kLeastReach);
}

/// Linkers put the relocations after the tables. A long run of relative ones is unmistakable.
bool ends_in_relocations(Bytes bytes) {
  constexpr size_t kRun = 64 * sizeof(Elf64_Rela);
  const auto is_relative = [&](size_t at) {
    const auto [place, type, addend] = load<Elf64_Rela>(bytes, at);
    return (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) &&
           (place | static_cast<uint64_t>(addend)) >> 40 == 0;
  };
  return std::ranges::any_of(std::array<size_t, 3>{0, 8, 16}, [&](size_t shift) {
    size_t done = 0;
    while (done < kRun && is_relative(bytes.size() - shift - kRun + done))
      done += sizeof(Elf64_Rela);
    return done == kRun;
  });
}

/// Calls `visit` with each record of a linked list, and the bytes from that record on.
template <typename Record, typename Visit>
void each_record(Bytes bytes, Elf64_Word Record::*next, const Visit& visit) {
  for (size_t at = 0;;) {
    const auto record = load<Record>(bytes, at);
    visit(record, bytes.substr(at));
    if (record.*next == 0) return;
    at += record.*next;
  }
}

Bytes from(Bytes bytes, uint64_t offset) {
  if (offset >= bytes.size()) throw Error("the table is out of reach");
  return bytes.substr(offset);
}

}  // namespace

void ElfScanner::write(Bytes bytes) {
  if (stage_ == Stage::not_elf) return;
  fatbins_.write(bytes);
  while (!bytes.empty() && stage_ != Stage::not_elf) {
    const bool guessing = size_ > kLeastReach && wanted_.contains(0);
    const uint64_t next_look = guessing ? (offset_ / kLookEvery + 1) * kLookEvery : UINT64_MAX;
    const Bytes piece = bytes.substr(0, std::min(stage_end_, next_look) - offset_);
    keep(piece);
    if (offset_ == next_look && kept(0).size() == offset_ && ends_in_relocations(kept(0)))
      wanted_.erase(0);
    bytes.remove_prefix(piece.size());
    while (offset_ >= stage_end_) advance();
  }
}

void ElfScanner::advance() {
  stage_end_ = UINT64_MAX;
  const Stage finished = std::exchange(stage_, Stage::rest);
  try {
    if (finished == Stage::header) read_header();
    if (finished == Stage::segments) read_segments();
    if (finished == Stage::dynamic) read_dynamic();
  } catch (const Error&) {
    wanted_.clear();
  }
}

void ElfScanner::read_header() {
  header_ = load<Elf64_Ehdr>(kept(0), 0);
  for (const Platform platform : Platform::all()) {
    if (platform->elf_machine == header_.e_machine) platform_ = platform;
  }
  if (!kept(0).starts_with(ELFMAG) || header_.e_ident[EI_CLASS] != ELFCLASS64 ||
      header_.e_machine != platform_->elf_machine ||
      (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) || header_.e_phoff > size_) {
    stage_ = Stage::not_elf;
    return;
  }
  stage_ = Stage::segments;
  stage_end_ = header_.e_phoff + header_.e_phnum * sizeof(Elf64_Phdr);
  want(0, reach(size_, PF_R));
  want(header_.e_phoff, stage_end_ - header_.e_phoff);
}

void ElfScanner::read_segments() {
  for (size_t i = 0; i < header_.e_phnum; ++i) {
    segments_.push_back(load<Elf64_Phdr>(kept(header_.e_phoff), i * sizeof(Elf64_Phdr)));
  }
  wanted_.clear();
  const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments_.end() || dynamic->p_offset > size_) return;
  uint64_t allowance = kMostGuessed;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || segment.p_offset > dynamic->p_offset) continue;
    if (segment.p_offset != 0 && (segment.p_flags & PF_W) == 0 && size_ > kLeastReach) continue;
    const uint64_t size = std::min({segment.p_filesz, reach(size_, segment.p_flags), allowance});
    want(segment.p_offset, size);
    allowance -= size;
  }
  stage_ = Stage::dynamic;
  stage_end_ = dynamic->p_offset + std::min(dynamic->p_filesz, kSmallTable);
  want(dynamic->p_offset, stage_end_ - dynamic->p_offset);
}

void ElfScanner::read_dynamic() {
  const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  const Bytes bytes = kept(dynamic->p_offset).substr(0, std::min(dynamic->p_filesz, kSmallTable));
  for (size_t at = 0; at + sizeof(Elf64_Dyn) <= bytes.size(); at += sizeof(Elf64_Dyn)) {
    const auto item = load<Elf64_Dyn>(bytes, at);
    if (item.d_tag == DT_NULL) break;
    dynamic_.emplace(item.d_tag, item.d_un.d_val);
  }
  wanted_.clear();
  const auto names_size = dynamic_.find(DT_STRSZ);
  if (const auto names = table(DT_STRTAB); names && names_size != dynamic_.end()) {
    want(*names, std::min(names_size->second, kMostGuessed));
  }
  for (const int64_t tag : {DT_VERNEED, DT_VERDEF}) {
    if (const auto offset = table(tag)) want(*offset, kSmallTable);
  }
}

void ElfScanner::want(uint64_t offset, uint64_t size) {
  if (offset < size_) wanted_.emplace(offset, std::min(offset + size, size_));
}

void ElfScanner::keep(Bytes bytes) {
  const uint64_t start = offset_;
  offset_ += bytes.size();
  uint64_t done = start;
  for (auto range = wanted_.begin(); range != wanted_.end() && range->first < offset_;) {
    const uint64_t first = std::max(range->first, done);
    const uint64_t last = std::min(range->second, offset_);
    if (first < last) {
      const auto run = kept_.rbegin();
      const bool continues = run != kept_.rend() && run->first + run->second.size() == first;
      std::string& buffer = continues ? run->second : kept_[first];
      // Growing by steps would copy it all again.
      buffer.reserve(buffer.size() + range->second - first);
      buffer += bytes.substr(first - start, last - first);
      done = last;
    }
    range = range->second <= offset_ ? wanted_.erase(range) : std::next(range);
  }
}

Bytes ElfScanner::kept(uint64_t offset) const {
  const auto run = std::prev(kept_.upper_bound(offset));
  return from(run->second, offset - run->first);
}

std::optional<uint64_t> ElfScanner::table(int64_t tag) const {
  const auto address = dynamic_.find(tag);
  if (address == dynamic_.end()) return std::nullopt;
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t into = address->second - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && into < segment.p_filesz) return segment.p_offset + into;
  }
  return std::nullopt;
}

void ElfScanner::read_tables(ElfFacts& facts) const {
  const Bytes names = kept(table(DT_STRTAB).value_or(size_));
  size_t total = 0;
  const auto name = [&](uint64_t offset) {
    const Bytes rest = from(names, offset).substr(0, kMostNameBytes);
    const size_t end = rest.find('\0');
    if (end == Bytes::npos || (total += end + 1) > kMostNameBytes) throw Error("a name has no end");
    return std::string(rest.substr(0, end));
  };
  // All or nothing: half a list would make libraries or versions seem to be missing.
  ElfFacts read = facts;
  for (const auto& [tag, value] : dynamic_) {
    if (tag == DT_NEEDED) read.needed.push_back(name(value));
    if (tag == DT_SONAME) read.soname = name(value);
    if (tag == DT_RPATH) read.rpath = name(value);
    if (tag == DT_RUNPATH) read.runpath = name(value);
  }
  facts = read;
  if (const auto offset = table(DT_VERNEED)) {
    each_record(kept(*offset), &Elf64_Verneed::vn_next, [&](const auto& library, Bytes rest) {
      Strings& versions = read.needed_versions[name(library.vn_file)];
      each_record(from(rest, library.vn_aux), &Elf64_Vernaux::vna_next,
                  [&](const auto& aux, Bytes) {
                    std::string version = name(aux.vna_name);
                    if ((aux.vna_flags & VER_FLG_WEAK) == 0) versions.push_back(std::move(version));
                  });
    });
  }
  if (const auto offset = table(DT_VERDEF)) {
    each_record(kept(*offset), &Elf64_Verdef::vd_next, [&](const auto& version, Bytes rest) {
      read.defined_versions.push_back(name(load<Elf64_Verdaux>(rest, version.vd_aux).vda_name));
    });
  }
  facts = std::move(read);
}

std::optional<ElfFacts> ElfScanner::finish() const {
  if (stage_ == Stage::header || stage_ == Stage::not_elf) return std::nullopt;
  ElfFacts facts{.gpu_code = fatbins_.code(), .platform = platform_};
  try {
    read_tables(facts);
  } catch (const Error&) {
    // It is static or malformed. Either way, nothing more can be said of it.
  }
  // A library may name an interpreter too, as glibc does.
  const bool interpreted =
      std::ranges::count(segments_, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type) > 0;
  facts.is_program = header_.e_type == ET_EXEC || (interpreted && facts.soname.empty());
  return facts;
}

}  // namespace cudaimg
