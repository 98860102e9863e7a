#include "os/signature.h"

#include <fmt/core.h>

#include "base/process.h"

namespace cudaimg {
namespace {

/// What gpgv's status lines say against each key that signed.
Strings objections(const Strings& lines) {
  static const std::map<std::string, std::string> reasons = {
      {"BADSIG", "whose signature does not match"},
      {"EXPKEYSIG", "which has expired"},
      {"NO_PUBKEY", "which is not among those given for this repository"},
      {"REVKEYSIG", "which is revoked"}};
  Strings found;
  for (const std::string& line : lines) {
    const Strings words = split(line, " ");
    if (words.size() > 2 && words[0] == "[GNUPG:]" && reasons.contains(words[1]))
      found.push_back(fmt::format("it names the key {}, {}", words[2], reasons.at(words[1])));
  }
  return found;
}

}  // namespace

std::string binary_keys(const std::string& keys) {
  if (!is_armoured(keys)) return keys;
  std::string binary;
  std::string block;
  for (const std::string& raw : split(keys, "\n")) {
    const std::string_view line = trim(raw);
    if (line.starts_with("-----END")) binary += base64_decode(block);
    if (line.starts_with("-----")) {
      block.clear();
    } else if (line != "." && line.find(':') == Bytes::npos &&
               !(line.size() == 5 && line[0] == '=')) {
      block += line;  // Not a header, the checksum, or the dot for an empty line in a control file.
    }
  }
  return binary;
}

std::string signed_text(const std::string& document, const std::optional<std::string>& detached,
                        const std::string& keys, const Cache& cache, ExpiredKey expired) {
  const auto gpgv = find_program("gpgv");
  if (!gpgv) throw Error("gpgv, which checks signatures, is missing", "install gpgv");
  const TempPath files = cache.scratch();
  write_file(files / "keys", keys);
  write_file(files / "signature", detached.value_or(""));
  const CommandResult result =
      run_command({.arguments = {*gpgv, "--keyring", files / "keys", "--status-fd", "2",
                                 detached ? (files / "signature").string() : "--output", "-"},
                   .input = document});
  const auto reports = [&](const char* status) {
    return result.err.find(fmt::format("\n[GNUPG:] {} ", status)) != std::string::npos;
  };
  const bool good = reports("GOODSIG") || (expired == ExpiredKey::accepted && reports("EXPKEYSIG"));
  if (good && !reports("BADSIG") && !reports("ERROR")) return detached ? document : result.out;
  Strings lines = split(result.err, "\n");
  const Strings reasons = objections(lines);
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("gpgv:"); });
  lines.insert(lines.end(), reasons.begin(), reasons.end());
  throw Error("it has no good signature from a trusted key:" + last_lines(join(lines, "\n"), 9),
              reports("NO_PUBKEY") || reports("EXPKEYSIG")
                  ? "if its owner has published a new key, give that as `key` in `repositories`"
                  : "");
}

}  // namespace cudaimg
