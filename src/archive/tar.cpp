#include "archive/tar.h"

#include <fmt/core.h>

#include <array>
#include <numeric>

namespace cudaimg {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kNameWidth = 100;
constexpr uint64_t kLargestId = 07777777;
constexpr uint64_t kLargestSize = 077777777777;
constexpr std::array<char, 2 * kBlock> kZeros{};

std::string ustar_block(const Entry& entry, char type) {
  std::string block(kBlock, '\0');
  const auto put = [&](size_t offset, std::string_view text) {
    text.copy(&block[offset], kNameWidth);
  };
  // A number that does not fit is in a pax record.
  const auto fitting = [](uint64_t number, uint64_t largest) {
    return number > largest ? 0 : number;
  };
  put(0, entry.path);
  put(100, fmt::format("{:07o}", entry.mode & 07777U));
  put(108, fmt::format("{:07o}", fitting(entry.owner.uid, kLargestId)));
  put(116, fmt::format("{:07o}", fitting(entry.owner.gid, kLargestId)));
  put(124, fmt::format("{:011o}", fitting(entry.size, kLargestSize)));
  put(136, fmt::format("{:011o}", entry.time));
  put(148, "        ");
  block[156] = type;
  put(157, entry.target);
  put(257, "ustar");
  put(263, "00");
  const unsigned sum = std::accumulate(block.begin(), block.end(), 0U, [](unsigned total, char c) {
    return total + static_cast<unsigned char>(c);
  });
  put(148, fmt::format("{:06o}{}", sum, '\0'));
  return block;
}

/// "LENGTH key=value\n", where LENGTH counts its own digits.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string body = fmt::format(" {}={}\n", key, value);
  size_t length = body.size();
  while (length != body.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + body;
}

}  // namespace

std::string tar_header(const Entry& entry) {
  Entry named = entry;
  if (entry.type == EntryType::directory) named.path += '/';

  std::string records;
  if (named.path.size() > kNameWidth) records += pax_record("path", named.path);
  if (entry.target.size() > kNameWidth) records += pax_record("linkpath", entry.target);
  if (entry.size > kLargestSize) records += pax_record("size", std::to_string(entry.size));
  if (entry.owner.uid > kLargestId) records += pax_record("uid", std::to_string(entry.owner.uid));
  if (entry.owner.gid > kLargestId) records += pax_record("gid", std::to_string(entry.owner.gid));
  for (const auto& [name, value] : entry.xattrs) {
    records += pax_record("SCHILY.xattr." + name, value);
  }

  std::string header;
  if (!records.empty()) {
    header = ustar_block({.path = "PaxHeader", .size = records.size()}, 'x');
    header.append(records).append(tar_padding(records.size()));
  }
  return header + ustar_block(named, static_cast<char>(entry.type));
}

Bytes tar_padding(uint64_t size) {
  return {kZeros.data(), (kBlock - size % kBlock) % kBlock};
}

std::string tar_file(const std::string& path, Bytes content, uint32_t mode) {
  return tar_header({.path = path, .mode = mode, .size = content.size()})
      .append(content)
      .append(tar_padding(content.size()));
}

Bytes tar_end() {
  return {kZeros.data(), kZeros.size()};
}

}  // namespace cudaimg
