#include "init/draft.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/catalogue.h"
#include "init/knowledge.h"
#include "spec/patterns.h"

namespace cudaimg {
namespace {

/// The first major and minor version in `text`.
std::optional<Located<Version>> version_in(const std::string& text, const Location& where,
                                           Draft& draft) {
  const Strings found = match(text, R"(\D*(\d{1,4}(\.\d{1,4})?).*)");
  if (!found.empty()) return Located<Version>{Version::leading(found[1]), where};
  if (!text.empty()) draft.leave_out(where, text, "it is not a version");
  return std::nullopt;
}

/// Ahead of /opt/venv, conda's directory would supply a Python that lacks the `pip` packages.
std::string without_conda(const std::string& search_path) {
  Strings directories = split(search_path, ":");
  const Patterns is_conda{{R"(.*/\w*(conda|forge|mamba)\d?(/envs/[^/]+)?/(conda)?bin/?)"}};
  return std::erase_if(directories, is_conda) > 0 ? join(directories, ":") : search_path;
}

}  // namespace

void set_variable(Variables& variables, const std::string& name, const std::string& value) {
  const auto found = std::ranges::find(variables, name, &Variables::value_type::first);
  if (found == variables.end()) {
    variables.emplace_back(name, value);
  } else {
    found->second = value;
  }
}

void add_once(Strings& items, const std::string& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

void Draft::note(const Location& where, const std::string& text) {
  std::string line = without_credentials(text);
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' '; }, ' ');
  line = join(split(line, " "), " ");
  const auto same = [&](const Located<std::string>& other) {
    return other.value == line && other.where.line == where.line;
  };
  if (std::ranges::none_of(notes, same)) notes.push_back({line, where});
}

void Draft::leave_out(const Location& where, const std::string& what, const std::string& reason) {
  note(where, fmt::format("`{}` is left out: {}", what, reason));
}

std::string Draft::relative(const fs::path& path) const {
  std::string text = path.lexically_normal().lexically_relative(spec.directory);
  if (text.ends_with('/')) text.pop_back();
  return text == "." || text == ".." || text.starts_with("../") ? text : "./" + text;
}

void Draft::want_python(const std::string& version, const Location& where) {
  uses_python = true;
  if (version.find_first_of("<>~!") != std::string::npos) {
    python = {version, where};
  } else if (const auto exact = version_in(version, where, *this);
             exact && exact->value.size() > 1) {
    python = {exact->value.str(), where};
  }
}

void Draft::want_cuda(const std::string& version, const Location& where) {
  if (const auto found = version_in(version, where, *this)) spec.cuda.version = found;
  if (!spec.cuda.version) spec.cuda.version = {known().default_cuda, where};
}

void Draft::want_cudnn(const std::string& version, const Location& where) {
  const auto found = version_in(version, where, *this);
  spec.cuda.cudnn = {found ? found->value.first(1) : Version(), where};
}

void Draft::want_gpus(const std::string& list, const Location& where) {
  spec.cuda.gpus.clear();
  for (const std::string& item : split(list, "; ,")) {
    const std::string name = item.substr(0, item.find_first_of("+-"));
    if (const auto gpu = CudaCatalogue::get().parse_gpu(name)) {
      add_once(spec.cuda.gpus, {*gpu, where});
    } else if (known().architectures.contains(name)) {
      for (const int number : known().architectures.at(name)) {
        add_once(spec.cuda.gpus, {{number}, where});
      }
    } else {
      leave_out(where, item, "it names no GPU that cudaimg knows");
    }
  }
}

void Draft::add_package(const Located<std::string>& package) {
  const auto& [text, where] = package;
  const std::string name(cut(text, '=').first);
  const auto& kinds = known().os_packages;
  if (kinds.python(name)) {
    want_python(match(name, R"(python3\.\d+.*)").empty() ? "" : name, where);
  } else if (!match(name, R"((lib)?python(3[\d.]*)?-dev)").empty()) {
    uses_python = true;
    add_once(spec.packages, {"python3-dev", where});
  } else if (kinds.cuda(name)) {
    if (name.starts_with("libcudnn")) want_cudnn(name.substr(8, name.find('-') - 8), where);
    spec.cuda.nvcc |= kinds.nvcc(name);
    leave_out(where, text, "NVIDIA's libraries come from `cuda`, `cudnn` and `pip`");
  } else if (match(text, kPackagePattern).empty()) {
    leave_out(where, text, "`packages` takes only NAME or NAME=VERSION");
  } else {
    if (name.starts_with("python3-")) {
      note(where, fmt::format("/opt/venv may not see `{}`: prefer its `pip` package", name));
    }
    add_once(spec.packages, package);
  }
}

bool Draft::absorb_variable(const std::string& name, const std::string& value,
                            const Location& where) {
  const auto& kinds = known().variables;
  if (kinds.needless(name)) {
    needless.insert(where.line);
  } else if (kinds.gpus(name)) {
    want_gpus(value, where);
  } else if (kinds.indexes(name)) {
    for (const std::string& url : split(value, " ")) add_index({url, where});
  } else {
    return false;
  }
  return true;
}

void Draft::add_variable(const std::string& name, const std::string& value, const Location& where) {
  if (match(name, R"([^=\s<]+)").empty())
    return leave_out(where, name, "it is not a variable's name");
  if (absorb_variable(name, value, where)) return;
  const std::string kept = name == "PATH" && !base_has_conda ? without_conda(value) : value;
  if (kept != value) needless.insert(where.line);
  if (name == "PATH" && kept == "${PATH}") return;
  set_variable(spec.env, name, kept);
  if (value.find("/usr/local/cuda-") != std::string::npos)
    note(where, fmt::format("check `{}`: CUDA is in /usr/local/cuda, with no version", name));
  if (known().variables.for_builds(name)) set_variable(spec.build.env, name, value);
}

void Draft::add_index(const Located<std::string>& url) {
  if (match(url.value, kIndexPattern).empty()) {
    leave_out(url.where, url.value, "it is not an index's URL");
    return;
  }
  const std::string index = without_logins(url);
  add_once(spec.pip.indexes, index);
  requirements.push_back({index, url.where});
}

std::string Draft::without_logins(const Located<std::string>& text) {
  std::string bare = without_credentials(text.value);
  if (bare == text.value) return bare;
  note(text.where, fmt::format("the login in `{}` is left out: put it in ~/.netrc", bare));
  return bare;
}

}  // namespace cudaimg
