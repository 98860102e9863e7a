#include "contents/scanner.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "contents/elf_scanner.h"

namespace cudaimg {
namespace {

constexpr uint64_t kLargestKept = 32 << 20;
constexpr std::string_view kRecord = ".dist-info/RECORD";
constexpr std::string_view kMetadata = ".dist-info/METADATA";

bool is_kept(std::string_view path) {
  constexpr auto kStartsAndEnds = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"etc/ld.so.", ""},
      {"etc/passwd", "etc/passwd"},
      {"etc/group", "etc/group"},
      {"var/lib/dpkg/info/", ".list"},
      {"", kRecord},
      {"", kMetadata},
      {"", "/torch/version.py"},
      {"", "/tensorflow/python/platform/build_info.py"},
      {"", "/onnxruntime/capi/build_and_package_info.py"},
  });
  return std::ranges::any_of(kStartsAndEnds, [&](const auto& pattern) {
    return path.starts_with(pattern.first) && path.ends_with(pattern.second);
  });
}

/// Hashes do not compress, and 48 bits of one tell two files apart.
std::string with_short_hashes(std::string_view record) {
  constexpr std::string_view kBefore = ",sha256=";
  constexpr size_t kDigits = 8;
  std::string shorter;
  for (size_t at = 0; (at = record.find(kBefore)) != Bytes::npos;) {
    const size_t end = std::min(record.find_first_of(",\n", at + 1), record.size());
    shorter += record.substr(0, std::min(end, at + kBefore.size() + kDigits));
    record.remove_prefix(end);
  }
  return shorter.append(record);
}

std::string requirements_only(std::string_view metadata) {
  std::string lines;
  for (const std::string& line : split(metadata.substr(0, metadata.find("\n\n")), "\r\n")) {
    if (line.starts_with("Requires-Dist:")) lines += line + '\n';
  }
  return lines;
}

uint64_t name_bytes(const ElfFacts& facts) {
  uint64_t size = facts.soname.size() + facts.rpath.size() + facts.runpath.size();
  const auto add = [&](const Strings& names) {
    for (const std::string& name : names) size += sizeof(std::string) + name.size();
  };
  add(facts.needed);
  add(facts.defined_versions);
  for (const auto& [library, versions] : facts.needed_versions) {
    add({library});
    add(versions);
  }
  return size + facts.gpu_code.size() * sizeof(GpuCode);
}

}  // namespace

LayerScanner::LayerScanner() = default;
LayerScanner::~LayerScanner() = default;

void LayerScanner::begin(const Entry& entry) {
  end_entry();
  contents_.entries.push_back(entry);
  contents_.binaries.erase(entry.path);
  contents_.files.erase(entry.path);
  left_ = entry.size;
  if (entry.type != EntryType::file) return;
  if (entry.size <= kLargestKept && is_kept(entry.path)) {
    file_ = &contents_.files[entry.path];
  } else {
    elf_ = std::make_unique<ElfScanner>(entry.size);
  }
}

void LayerScanner::write(Bytes bytes) {
  bytes = bytes.substr(0, left_);
  left_ -= bytes.size();
  if (elf_) elf_->write(bytes);
  if (file_ != nullptr) *file_ += bytes;
}

void LayerScanner::end_entry() {
  if (contents_.entries.empty()) return;
  const std::string& path = contents_.entries.back().path;
  if (auto facts = elf_ ? elf_->finish() : std::nullopt) {
    kept_ += name_bytes(*facts);
    contents_.binaries[path] = *facts;
  }
  if (file_ != nullptr && path.ends_with(kRecord)) *file_ = with_short_hashes(*file_);
  if (file_ != nullptr && path.ends_with(kMetadata)) *file_ = requirements_only(*file_);
  if (file_ != nullptr) kept_ += file_->size();
  limit::kAllPaths.check(kept_, "the layer's metadata");
  elf_.reset();
  file_ = nullptr;
}

std::string LayerScanner::finish() {
  end_entry();
  return contents_.serialize();
}

}  // namespace cudaimg
