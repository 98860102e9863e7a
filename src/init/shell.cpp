#include "init/shell.h"

#include <fnmatch.h>

#include <algorithm>

namespace cudaimg {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

size_t name_length(std::string_view text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return static_cast<size_t>(std::ranges::find_if_not(text, in_name) - text.begin());
}

/// ${value#pattern} and its kin.
std::string strip(const std::string& value, std::string_view operation,
                  const std::string& pattern) {
  const bool front = operation[0] == '#';
  for (size_t i = 0; i <= value.size(); ++i) {
    const size_t length = operation.size() == 2 ? value.size() - i : i;
    const std::string head = value.substr(0, front ? length : value.size() - length);
    const std::string tail = value.substr(head.size());
    if (fnmatch(pattern.c_str(), (front ? head : tail).c_str(), 0) == 0) return front ? tail : head;
  }
  return value;
}

class WordReader {
 public:
  WordReader(const Environment& variables, Splitting splitting)
      : variables_(variables), splitting_(splitting) {}

  Words read(std::string_view text) {
    for (rest_ = text; !rest_.empty();) step(take(1)[0]);
    in_word_ |= splitting_ == Splitting::none;
    end_word();
    return result_;
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_bracketed(char open, char close) {
    size_t end = 1;
    for (int depth = 1; end < rest_.size(); ++end) {
      if (rest_[end] == open) ++depth;
      if (rest_[end] == close && --depth == 0) break;
    }
    const std::string_view inside = take(end).substr(1);
    take(1);
    return inside;
  }

  void add(std::string_view text) {
    word_ += text;
    in_word_ = true;
  }

  void end_word() {
    if (std::exchange(in_word_, false)) result_.words.push_back(std::exchange(word_, {}));
  }

  void step(char c) {
    if (c == '\'' && !quoted_) {
      add(take(rest_.find('\'')));
      take(1);
    } else if (c == '"') {
      quoted_ = !quoted_;
      in_word_ = true;
    } else if (c == '\\' && !rest_.empty() && (!quoted_ || is_one_of(rest_[0], "\"\\$`"))) {
      add(take(1));
    } else if (c == '$' && rest_.starts_with('(')) {
      add("$(" + std::string(take_bracketed('(', ')')) + ")");
    } else if (c == '$' && (rest_.starts_with('{') || name_length(rest_) > 0)) {
      for (const char inner : variable()) add_or_split(inner, splitting_ == Splitting::shell);
    } else {
      // Whoever types numpy>=2 without quotes means a version.
      const bool is_operator =
          is_one_of(c, "|&;()") || (is_one_of(c, "<>") && !rest_.starts_with('='));
      result_.dynamic |= is_one_of(c, "$`") || (is_operator && !quoted_);
      add_or_split(c, splitting_ != Splitting::none);
    }
  }

  void add_or_split(char c, bool splits) {
    if (splits && !quoted_ && is_one_of(c, " \t\n")) {
      end_word();
    } else {
      add({&c, 1});
    }
  }

  /// Reads what follows a `$`.
  std::string variable() {
    if (!rest_.starts_with('{')) return value_of(std::string(take(name_length(rest_))));
    const std::string_view inside = take_bracketed('{', '}');
    const Strings parts = match(inside, R"((\w+)(?:(:?[-+?]|##?|%%?|//?)(.*))?)");
    if (parts.empty()) return value_of(std::string(inside));
    return modified(parts[1], parts[2], read_words(parts[3], variables_, Splitting::none).words[0]);
  }

  std::string modified(const std::string& name, const std::string& operation,
                       const std::string& operand) {
    const bool set =
        variables_.contains(name) && !(operation.starts_with(':') && variables_.at(name).empty());
    if (operation.ends_with('-') && !set) return operand;
    if (operation.ends_with('+')) return set ? operand : "";
    std::string value = value_of(name);
    if (operation.starts_with('#') || operation.starts_with('%'))
      return strip(value, operation, operand);
    const auto [from, to] = cut(operand, '/');
    const size_t at = value.find(from);
    if (!operation.starts_with('/') || from.empty() || at == std::string::npos) return value;
    return operation == "//" ? replace_all(value, from, to) : value.replace(at, from.size(), to);
  }

  std::string value_of(const std::string& name) {
    if (variables_.contains(name)) return variables_.at(name);
    result_.unknown.push_back(name);
    return {};
  }

  const Environment& variables_;
  Splitting splitting_;
  std::string_view rest_;
  std::string word_;
  bool in_word_ = false;
  bool quoted_ = false;
  Words result_;
};

/// The length of the operator, the space or the word, with its quotes, that `text` starts with.
size_t token_length(std::string_view text) {
  constexpr std::string_view kBreaks = " \t\n;&|()";
  if (text.starts_with("&&")) return 2;
  if (is_one_of(text[0], kBreaks)) return 1;
  if (text[0] == '#') return std::min(text.find('\n'), text.size());
  size_t end = 0;
  for (char quote = 0; end < text.size() && (quote != 0 || !is_one_of(text[end], kBreaks)); ++end) {
    if (text[end] == '\\' && quote != '\'') {
      ++end;
    } else if (text[end] == quote) {
      quote = 0;
    } else if (quote == 0 && is_one_of(text[end], "'\"`")) {
      quote = text[end];
    }
  }
  return std::min(end, text.size());
}

/// Tells whether the tokens so far leave a compound command open.
class Nesting {
 public:
  void add(std::string_view token) {
    if (token == " " || token == "\t") return;
    const auto among = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::count(words, token) > 0;
    };
    if (token == "(") ++parentheses_;
    if (token == ")" && parentheses_ > 0)
      --parentheses_;  // A pattern of `case` has no opening one.
    if (at_start_ && among({"if", "for", "while", "until", "case", "{"})) ++blocks_;
    if (at_start_ && among({"fi", "done", "esac", "}"})) --blocks_;
    guarded_ = (guarded_ && !among({";", "\n"})) || (at_start_ && among({"[", "[[", "test"}));
    piped_ = token == "|" || (piped_ && token == "\n");
    at_start_ = among({";", "\n", "&&", "|", "(", ")", "{", "then", "do", "else"});
  }
  bool open() const { return parentheses_ > 0 || blocks_ > 0 || guarded_ || piped_; }

 private:
  int parentheses_ = 0;
  int blocks_ = 0;
  bool guarded_ = false;
  bool piped_ = false;
  bool at_start_ = true;
};

}  // namespace

Words read_words(std::string_view text, const Environment& variables, Splitting splitting) {
  return WordReader(variables, splitting).read(text);
}

bool refers_to(std::string_view text, const std::string& name) {
  for (size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$', at + 1)) {
    const std::string_view rest = text.substr(at + (text.substr(at).starts_with("${") ? 2 : 1));
    if (rest.substr(0, name_length(rest)) == name) return true;
  }
  return false;
}

std::vector<ShellCommand> split_commands(std::string_view script) {
  if (replace_all(std::string(script), "<<<", "").find("<<") != std::string::npos)
    return {{std::string(trim(script)), "\n"}};
  std::vector<ShellCommand> commands;
  std::string text;
  const auto finish = [&](const std::string& separator) {
    if (!trim(text).empty()) commands.push_back({std::string(trim(text)), separator});
    text.clear();
  };
  for (Nesting nesting; !script.empty();) {
    const std::string_view token = script.substr(0, token_length(script));
    script.remove_prefix(token.size());
    if (token.starts_with('#')) continue;
    nesting.add(token);
    if (!nesting.open() && (token == "&&" || token == ";" || token == "\n")) {
      finish(token == "&&" ? " && " : replace_all(std::string(token), ";", "; "));
    } else if (!text.ends_with(' ') || (token != " " && token != "\t")) {
      text += token == "\t" ? " " : replace_all(std::string(token), "\\\n", "");
    }
  }
  finish("\n");
  return commands;
}

Strings operands(const Strings& words, const std::string& valued) {
  Strings found;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!match(words[i], valued).empty()) {
      ++i;
    } else if (!words[i].starts_with('-')) {
      found.push_back(words[i]);
    }
  }
  return found;
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

}  // namespace cudaimg
