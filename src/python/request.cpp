#include "python/request.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <sstream>

namespace cudaimg {
namespace {

class Reader {
 public:
  Reader(fs::path project, OnBadLine refuse)
      : project_(std::move(project)), refuse_(std::move(refuse)) {}

  /// `directory` is that of the file that holds the line.
  void add(const Located<std::string>& raw, const fs::path& directory, bool constraint) {
    const std::string line = without_comment(raw.value);
    for (const std::string option :
         {"--config-settings", "--global-option", "--install-option", "--no-build-isolation"}) {
      if (line.find(option) == std::string::npos) continue;
      return refuse_(raw.where, fmt::format("`{}` is not supported", option),
                     "a build sees the locked wheels without any option, and takes its "
                     "variables from `build.env`");
    }
    if (line.empty()) return;
    if (line.starts_with('"') || line.starts_with('\'')) {
      return refuse_(raw.where, fmt::format("`{}` is not a requirement", line),
                     "remove the quotes");
    }
    if (!constraint) result.as_written.push_back({line, raw.where});
    if (line.starts_with('-')) return add_option({line, raw.where}, directory, constraint);
    if (constraint) {
      result.constraints.push_back(line);
    } else {
      result.packages.push_back({line, raw.where});
    }
  }

  void add_file(const Located<fs::path>& file, bool constraint) {
    const fs::path path = file.value.lexically_normal();
    if (!fs::is_regular_file(path)) {
      return refuse_(file.where, fmt::format("there is no file `{}`", fs::proximate(path).string()),
                     "");
    }
    if (!seen_.emplace(fs::canonical(path), constraint).second) return;
    std::istringstream text(read_text(path));
    Located<std::string> line{{}, {.file = fs::proximate(path), .line = 0, .text = {}}};
    for (int number = 1; std::getline(text, line.value); ++number) {
      line.where.line = number;
      line.where.text = line.value;
      for (std::string more; line.value.ends_with('\\') && !trim(line.value).starts_with('#');
           ++number) {
        line.value.pop_back();
        if (std::getline(text, more)) line.value += more;
      }
      add(line, path.parent_path(), constraint);
    }
  }

  Requirements result;

 private:
  void add_option(const Located<std::string>& line, const fs::path& directory, bool constraint) {
    static const std::map<std::string, std::string> long_names = {{"-c", "--constraint"},
                                                                  {"-e", "--editable"},
                                                                  {"-f", "--find-links"},
                                                                  {"-i", "--index-url"},
                                                                  {"-r", "--requirement"}};
    const Strings parts =
        match(line.value, R"((-\w|--[\w-]+)(?:[ =]?(["']?)([^-].*?)\2)??(?: (-.*))?)");
    if (parts.empty())
      return refuse_(line.where, fmt::format("`{}` is not an option", line.value), "");
    const std::string name = long_names.contains(parts[1]) ? long_names.at(parts[1]) : parts[1];
    std::string value = parts[3];
    const bool local = value.find("://") == std::string::npos;
    if (name == "--editable") {
      // An image has no tree to point back to, so this is an ordinary requirement by its place.
      const bool bare = value.find(':') == std::string::npos && !value.starts_with('.') &&
                        !value.starts_with('/');
      add({bare ? "./" + value : value, line.where}, directory, constraint);
    } else if (name == "--no-binary" || name == "--only-binary") {
      for (const std::string& package : split(value, ","))
        result.options.push_back(join({name, package}, " "));
    } else if (local && (name == "--requirement" || name == "--constraint")) {
      add_file({directory / with_variables(value), line.where},
               constraint || name == "--constraint");
    } else {
      if (local && name == "--find-links" && fs::path(value).is_relative() &&
          fs::exists(directory / value)) {
        value = (directory / value).lexically_normal().lexically_relative(project_);
      }
      result.options.push_back(value.empty() ? name : name + " " + value);
    }
    if (!parts[4].empty()) add_option({parts[4], line.where}, directory, constraint);
  }

  fs::path project_;
  OnBadLine refuse_;
  std::set<std::pair<fs::path, bool>> seen_;
};

}  // namespace

Strings Requirements::option(std::string_view name) const {
  Strings values;
  for (const std::string& line : options) {
    if (const auto [given, value] = cut(line, ' '); given == name) values.emplace_back(value);
  }
  return values;
}

Strings Requirements::all_lines() const {
  Strings lines = options;
  for (const Located<std::string>& package : packages) lines.push_back(package.value);
  lines.insert(lines.end(), constraints.begin(), constraints.end());
  return lines;
}

Requirements read_requirements(const PipRequest& request, const fs::path& directory) {
  Reader reader(directory, [](const Location& where, const auto& problem, const auto& hint) {
    throw LocatedError(where, problem, hint);
  });
  for (const Located<std::string>& line : request.lines) reader.add(line, directory, false);
  return reader.result;
}

Requirements read_requirements_file(const fs::path& file, OnBadLine on_bad_line) {
  Reader reader(file.parent_path(), std::move(on_bad_line));
  reader.add_file({file, {}}, false);
  return reader.result;
}

std::string without_comment(const std::string& line) {
  const std::string spaced = " " + replace_all(replace_all(line, "\t", " "), "\xc2\xa0", " ");
  return join(split(spaced.substr(0, spaced.find(" #")), " \r\n"), " ");
}

Strings urls_in(const Strings& lines) {
  Strings urls;
  for (const std::string& line : lines) {
    for (const std::string& word : split(with_variables(line), " ")) {
      if (const size_t scheme = word.find("http"); scheme != std::string::npos)
        urls.push_back(word.substr(scheme));
    }
  }
  return urls;
}

std::string with_variables(std::string line) {
  for (const std::string& piece : split(line, "$")) {
    const Strings variable =
        piece.starts_with('{') ? match(piece, R"((\{([A-Z0-9_]+)\}).*)") : Strings();
    if (!variable.empty() && !environment(variable[2].c_str()).empty())
      line = replace_all(line, "$" + variable[1], environment(variable[2].c_str()));
  }
  return line;
}

}  // namespace cudaimg
