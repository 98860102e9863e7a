#include "base/text.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <regex>

#include "base/digest.h"
#include "base/error.h"

namespace cudaimg {
namespace {

/// Edits between two words, where swapping neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> d(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      const size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      d[i][j] = std::min({d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d[a.size()][b.size()];
}

std::string without_queries(std::string_view text, UrlQuery query) {
  const std::string ends = " \t\n`\"";
  std::string clean;
  for (size_t mark = 0; (mark = text.find("://")) != std::string_view::npos;) {
    clean += take(text, text.find_first_of(ends + "?#", mark));
    if (query == UrlQuery::drop) {
      take(text, text.find_first_of(ends));
    } else if (text.starts_with('?')) {
      const Digest digest = Digest::of(take(text, text.find_first_of(ends + "#")).substr(1));
      clean.append("?").append(digest.hex(), 0, 12);
    }
  }
  return clean.append(text);
}

}  // namespace

std::string_view take(std::string_view& text, size_t end) {
  return std::exchange(text, text.substr(std::min(end, text.size()))).substr(0, end);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  size_t at = from.empty() ? std::string::npos : text.find(from);
  if (at == std::string::npos) return text;
  std::string replaced;
  size_t done = 0;
  for (; at != std::string::npos; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return replaced.append(text, done);
}

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::string last_lines(std::string_view text, size_t count) {
  Strings lines = split(text, "\r\n");
  if (lines.size() > count) lines.erase(lines.begin(), lines.end() - std::ptrdiff_t(count));
  return "\n    " + join(lines, "\n    ");
}

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

Strings match(std::string_view text, const std::string& pattern) {
  constexpr size_t kLongest = 4096;  // std::regex recurses once per character.
  if (text.size() > kLongest) return {};
  // Compiling a pattern takes far longer than matching it.
  thread_local std::map<std::string, std::regex> compiled;
  const std::regex& regex = compiled.try_emplace(pattern, pattern).first->second;
  std::match_results<std::string_view::const_iterator> groups;
  if (!std::regex_match(text.begin(), text.end(), groups, regex)) return {};
  return {groups.begin(), groups.end()};
}

std::string did_you_mean(std::string_view word, const Strings& choices) {
  const std::string lower = lowercase(word);
  size_t best = std::max<size_t>(word.size() / 3, 1) + 1;
  std::string advice;
  for (const std::string& choice : choices) {
    if (choice.size() > word.size() + best || word.size() > choice.size() + best) continue;
    if (const size_t distance = edit_distance(lower, lowercase(choice)); distance < best) {
      best = distance;
      advice = fmt::format("did you mean `{}`?", choice);
    }
  }
  return advice;
}

std::string suggest(std::string_view word, const Strings& choices) {
  const std::string advice = did_you_mean(word, choices);
  return advice.empty() ? "use one of: " + join(choices, ", ") : advice;
}

std::string without_credentials(std::string_view text, UrlQuery query) {
  std::string clean;
  for (size_t mark = 0; (mark = text.find("://")) != std::string_view::npos;) {
    clean += take(text, mark + 3);
    const size_t sign = text.substr(0, text.find_first_of("/ \t\n")).rfind('@');
    if (sign == std::string_view::npos) continue;
    const std::string_view user = cut(take(text, sign), ':').first;
    take(text, 1);
    if (clean.ends_with("ssh://")) clean.append(user).append("@");
  }
  clean += text;
  return query == UrlQuery::keep ? clean : without_queries(clean, query);
}

std::string base64_encode(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(
      reinterpret_cast<unsigned char*>(text.data()),
      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()))));
  return text;
}

std::string base64_decode(std::string_view text) {
  const std::string packed = join(split(text, " \r\n"), "");
  std::string bytes(packed.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(packed.data()),
                                   static_cast<int>(packed.size()));
  if (size < 0) throw Error("it is not valid base64");
  bytes.resize(
      static_cast<size_t>(size - std::min<std::ptrdiff_t>(std::ranges::count(packed, '='), size)));
  return bytes;
}

std::string shell_word(const std::string& word) {
  if (!match(word, R"([\w@%+=:,./-]+)").empty()) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string human_size(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return fmt::format("{:.2f} GB", size / 1e9);
  if (size >= 1e6) return fmt::format("{:.1f} MB", size / 1e6);
  return fmt::format("{:.1f} kB", size / 1e3);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace cudaimg
