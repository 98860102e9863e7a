#include "store/layer_record.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cudaimg {

std::string format_records(const LayerRecords& records) {
  std::string text;
  for (const auto& [key, record] : records) {
    text += fmt::format("{} {} {} {} {} {} {}\n", key.str(), record.blob.digest.str(),
                        record.blob.size, record.diff_id.str(), record.facts.digest.str(),
                        record.facts.size, record.name);
  }
  return text;
}

LayerRecords parse_records(std::string_view text) {
  LayerRecords records;
  for (const std::string& line : split(text, "\n")) {
    const Strings words = split(line, " ");
    if (words.size() < 7) continue;
    const auto blob_at = [&](size_t index) {
      return Blob{Digest::parse(words[index]), parse_number(words[index + 1]).value_or(0)};
    };
    try {
      records.emplace(Digest::parse(words[0]),
                      LayerRecord{join({words.begin() + 6, words.end()}, " "), blob_at(1),
                                  Digest::parse(words[3]), blob_at(4)});
    } catch (const Error&) {
      continue;
    }
  }
  return records;
}

}  // namespace cudaimg
