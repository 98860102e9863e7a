#include "contents/fatbin_scanner.h"

#include <algorithm>

namespace cudaimg {
namespace {

/// The magic number, version 1, and a header of 16 bytes. The size of the entries follows.
constexpr uint64_t kSignature = 0x0010'0001'ba55'ed50;
constexpr size_t kWord = sizeof kSignature;

/// The start of an entry's header.
struct EntryHeader {
  enum class Kind : uint16_t { ptx = 1, machine_code = 2 };
  static constexpr uint64_t kArchitectureOnly = 1 << 20;
  static constexpr uint64_t kFamilyOnly = 1 << 21;

  Kind kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  uint64_t compression;
  uint16_t minor;
  uint16_t major;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
};

/// The number of bytes, in whole words, before the first signature.
size_t words_before_signature(Bytes bytes) {
  size_t at = 0;
  for (uint64_t word = 0; at + kWord <= bytes.size(); at += kWord) {
    std::memcpy(&word, bytes.data() + at, kWord);
    if (word == kSignature) break;
  }
  return at;
}

}  // namespace

void FatbinScanner::write(Bytes bytes) {
  while (!bytes.empty()) bytes.remove_prefix(consume(bytes));
}

size_t FatbinScanner::consume(Bytes bytes) {
  if (offset_ >= next_ && end_ == 0 && header_.empty()) {
    next_ = offset_ + (offset_ % kWord == 0 ? words_before_signature(bytes) : -offset_ % kWord);
  }
  const bool skipping = offset_ < next_;
  const size_t header_size = end_ != 0 ? sizeof(EntryHeader) : (header_.size() / kWord + 1) * kWord;
  bytes = bytes.substr(0, skipping ? next_ - offset_ : header_size - header_.size());
  offset_ += bytes.size();
  if (skipping || header_.append(bytes).size() < header_size) return bytes.size();

  if (end_ != 0) {
    read_entry();
  } else if (load<uint64_t>(header_, 0) == kSignature) {
    if (header_.size() == kWord) return bytes.size();
    if (const auto size = load<uint64_t>(header_, kWord); size > 0 && size <= UINT32_MAX) {
      end_ = offset_ + size;
    }
  }
  header_.clear();
  return bytes.size();
}

void FatbinScanner::read_entry() {
  using Kind = EntryHeader::Kind;
  const auto entry = load<EntryHeader>(header_, 0);
  const uint64_t start = offset_ - sizeof entry;
  if (entry.header_size < sizeof entry || entry.size > end_ - start ||
      entry.header_size > end_ - start - entry.size) {
    end_ = 0;  // The signature was only a constant in some program.
    return;
  }
  next_ = start + entry.header_size + entry.size;
  if (next_ + sizeof entry > end_) end_ = 0;

  if (entry.kind != Kind::ptx && entry.kind != Kind::machine_code) return;
  if (entry.architecture >= 1000 || entry.major >= 100 || entry.minor >= 100) return;
  char suffix = 0;
  if ((entry.flags & EntryHeader::kFamilyOnly) != 0) suffix = 'f';
  if ((entry.flags & EntryHeader::kArchitectureOnly) != 0) suffix = 'a';
  const int ptx_version = entry.kind == Kind::ptx ? std::max(entry.major * 10 + entry.minor, 1) : 0;
  sizes_[{ptx_version, entry.architecture, suffix}] += entry.size;
}

std::vector<GpuCode> FatbinScanner::code() const {
  std::vector<GpuCode> found;
  for (const auto& [target, size] : sizes_) {
    const auto [ptx_version, architecture, suffix] = target;
    found.push_back({architecture, suffix, ptx_version, size});
  }
  return found;
}

}  // namespace cudaimg
