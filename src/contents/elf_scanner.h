#pragma once

#include <elf.h>

#include <optional>

#include "contents/fatbin_scanner.h"

namespace cudaimg {

/// Reads an ELF file as the loader does, from its program headers, but in one pass.
///
/// The dynamic section says where the names are, and usually comes long after them. So until it
/// arrives, the places where linkers and patchelf put them are kept: the start of the file, up to
/// its relocations, and the start of each writable segment.
class ElfScanner {
 public:
  explicit ElfScanner(uint64_t size) : size_(size) {}

  /// Never throws for a malformed file.
  void write(Bytes bytes);
  /// Nothing unless the file is a program or shared library of a supported platform.
  std::optional<ElfFacts> finish() const;

 private:
  /// What arrives next. Each stage ends at `stage_end_`.
  enum class Stage { header, segments, dynamic, rest, not_elf };

  void advance();
  void read_header();
  void read_segments();
  void read_dynamic();
  void read_tables(ElfFacts& facts) const;

  /// Asks for a range of the file, as far as it has not gone by.
  void want(uint64_t offset, uint64_t size);
  void keep(Bytes bytes);
  /// What was kept from `offset` on. Throws Error if that is nothing.
  Bytes kept(uint64_t offset) const;
  /// Where in the file the table with this dynamic tag is.
  std::optional<uint64_t> table(int64_t tag) const;

  uint64_t size_;
  uint64_t offset_ = 0;
  Stage stage_ = Stage::header;
  uint64_t stage_end_ = sizeof(Elf64_Ehdr);
  /// The ends of the wanted ranges, and unbroken runs of kept bytes, by their starts.
  std::multimap<uint64_t, uint64_t> wanted_ = {{0, sizeof(Elf64_Ehdr)}};
  std::map<uint64_t, std::string> kept_;

  Elf64_Ehdr header_{};
  Platform platform_;
  std::vector<Elf64_Phdr> segments_;
  std::multimap<int64_t, uint64_t> dynamic_;
  FatbinScanner fatbins_;
};

}  // namespace cudaimg
