#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaimg {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// The non-empty pieces of `text` between any of the characters in `separators`.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator);

/// Splits at the first `separator`. Without one, the second half is empty.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

/// Removes what comes before `end` from `text`, and returns it.
std::string_view take(std::string_view& text, size_t end);

/// The last `count` lines, indented to sit under an error message.
std::string last_lines(std::string_view text, size_t count);

/// A whole decimal number, or nothing.
std::optional<uint64_t> parse_number(std::string_view text);

/// The groups of `pattern` (an ECMAScript regular expression) where it matches all of `text`,
/// starting with the whole match; empty otherwise.
Strings match(std::string_view text, const std::string& pattern);

/// "did you mean `x`?" for the choice nearest to `word`; empty if none is near.
std::string did_you_mean(std::string_view word, const Strings& choices);

/// As did_you_mean, but lists the choices if none is near.
std::string suggest(std::string_view word, const Strings& choices);

/// What becomes of a URL's query, which may hold a signature or a token.
enum class UrlQuery {
  keep,
  hash,  ///< So that URLs can still be told apart.
  drop,  ///< With the fragment.
};
/// Removes `user:password@` from every URL in `text`. An ssh address keeps its user.
std::string without_credentials(std::string_view text, UrlQuery query = UrlQuery::keep);

std::string base64_encode(std::string_view bytes);
/// Skips line breaks. Throws if `text` is not base64.
std::string base64_decode(std::string_view text);

/// `word` as it must be typed in a shell.
std::string shell_word(const std::string& word);

/// "1.5 GB"
std::string human_size(uint64_t bytes);

/// An environment variable; empty if unset.
std::string environment(const char* name);

}  // namespace cudaimg
