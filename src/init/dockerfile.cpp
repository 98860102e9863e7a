#include "init/dockerfile.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "init/shell.h"

namespace cudaimg {
namespace {

class Parser {
 public:
  explicit Parser(const fs::path& file) : file_(file), content_(read_text(file)), rest_(content_) {}

  std::vector<Instruction> parse() {
    std::vector<Instruction> instructions;
    while (!rest_.empty()) {
      const std::string_view line = trim(next_line());
      if (instructions.empty() && !match(lowercase(line), R"(#\s*escape\s*=\s*`)").empty()) {
        escape_ = '`';
      }
      if (!line.empty() && !line.starts_with('#')) instructions.push_back(read_instruction(line));
    }
    return instructions;
  }

 private:
  std::string_view next_line() {
    const auto [line, rest] = cut(rest_, '\n');
    rest_ = rest;
    ++line_;
    return line;
  }

  std::string with_continuations(std::string text) {
    while (text.ends_with(escape_)) {
      text.pop_back();
      while (!rest_.empty()) {
        const std::string_view line = next_line();
        if (trim(line).empty() || trim(line).starts_with('#')) continue;
        text += line.substr(0, line.find_last_not_of(" \t") + 1);
        break;
      }
    }
    return text;
  }

  Instruction read_instruction(std::string_view first_line) {
    Instruction instruction;
    instruction.where = {.file = file_, .line = line_, .text = {}};
    instruction.where.text = with_continuations(std::string(first_line));
    std::string_view rest = instruction.where.text;
    const auto take_word = [&] {
      std::string word(rest.substr(0, rest.find_first_of(" \t")));
      rest = trim(rest.substr(word.size()));
      return word;
    };
    instruction.keyword = lowercase(take_word());
    if (match(instruction.keyword, "[a-z]+").empty())
      throw LocatedError(instruction.where, "this is not an instruction");
    const bool has_flags = !match(instruction.keyword, "from|run|copy|add").empty();
    while (has_flags && rest.starts_with("--")) instruction.flags.push_back(take_word());
    instruction.text = rest;
    if (!has_flags) return instruction;
    for (const std::string& word : split(rest, " \t")) {
      if (word.find("<<") == std::string::npos) continue;
      const Strings opener = match(word, R"(\d?<<(-?)(["']?)([A-Za-z_][\w.-]*)\2)");
      if (opener.empty()) continue;
      instruction.documents.push_back({opener[3],
                                       read_body(opener[3], !opener[1].empty(), instruction.where),
                                       opener[2].empty()});
    }
    return instruction;
  }

  std::string read_body(const std::string& name, bool strip_tabs, const Location& where) {
    std::string body;
    while (!rest_.empty()) {
      std::string_view line = next_line();
      while (strip_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (line.starts_with(name) && trim(line) == name) return body;
      body.append(line).push_back('\n');
    }
    throw LocatedError(where, "this here-document never ends", "end it with the line " + name);
  }

  std::string file_;
  std::string content_;
  std::string_view rest_;
  int line_ = 0;
  char escape_ = '\\';
};

}  // namespace

std::optional<Strings> Instruction::list() const {
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  try {
    // JSON is YAML in which every string is quoted, and so has the tag "!".
    const YAML::Node items = YAML::Load(text);
    const auto is_string = [](const YAML::Node& item) {
      return item.Tag() == "!" && item.Scalar().find('\0') == std::string::npos;
    };
    if (items.IsSequence() && std::all_of(items.begin(), items.end(), is_string)) {
      return items.as<Strings>();
    }
  } catch (const YAML::Exception&) {
    // Docker too takes it for a shell command.
  }
  return std::nullopt;
}

std::vector<Instruction> parse_dockerfile(const fs::path& file) {
  return Parser(file).parse();
}

std::string Instruction::script() const {
  if (const auto words = list()) return shell_line(*words);
  std::string whole = text;
  if (documents.size() == 1 && !match(text, R"(((ba)?sh( -\w+)* )?<<\S+( (ba)?sh)?)").empty()) {
    const std::string& body = documents[0].body;
    const std::string_view first = cut(body, '\n').first;
    if (!first.starts_with("#!") || !match(first, R"(.*\b(ba)?sh\b.*)").empty()) return body;
    whole = fmt::format("{} <<'{}'", first.substr(2), documents[0].name);
  }
  for (const auto& document : documents) whole += "\n" + document.body + document.name;
  return whole;
}

std::optional<Strings> Instruction::own_shell() const {
  if (documents.empty()) return std::nullopt;
  const std::string& body = documents[0].body;
  const Strings found =
      match(text.starts_with("<<") && body.starts_with("#!") ? cut(body, '\n').first : text,
            R"((?:#!.*?|<<\S+ )?\b(bash(?: -\w+)*)(?: <<\S+)?)");
  if (found.empty()) return std::nullopt;
  return split(found[1] + " -c", " ");
}

}  // namespace cudaimg
