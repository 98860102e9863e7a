#pragma once

#include <set>

#include "spec/spec.h"

namespace cudaimg {

/// A spec in the making. Its CUDA is what the project asks for until `settle` has run.
struct Draft {
  /// How much of CUDA the project's own image had: `runtime` and `devel` are NVIDIA's images, and
  /// `libraries` is any of conda's.
  enum class Toolkit { minimal, runtime, libraries, devel };

  Spec spec;
  Located<std::string> base;                   ///< Empty if the project does not say.
  bool base_is_fixed = false;                  ///< It is an image of unknown content.
  bool base_has_conda = false;                 ///< Then conda's commands stay steps.
  std::optional<Located<std::string>> python;  ///< Specifiers, such as ">=3.9,<3.12".
  bool uses_python = false;
  Toolkit toolkit = Toolkit::minimal;
  Location toolkit_where;
  bool stage_has_nvcc = false;  ///< Whether `build` comes from a stage that had it.
  /// Every requirement and index that `spec.pip` leads to, through files too.
  std::vector<Located<std::string>> requirements;

  /// What was left out or changed.
  std::vector<Located<std::string>> notes;
  /// The lines that held something which cudaimg does by itself.
  std::set<int> needless;

  void note(const Location& where, const std::string& text);
  void leave_out(const Location& where, const std::string& what, const std::string& reason);
  /// An absolute path as the spec names it.
  std::string relative(const fs::path& path) const;

  /// `version` may go on after its numbers, as in "3.11-slim".
  void want_python(const std::string& version, const Location& where);
  void want_cuda(const std::string& version, const Location& where);
  /// Without a version, `settle` takes the usual one for the CUDA.
  void want_cudnn(const std::string& version, const Location& where);
  /// From a list such as "8.0;8.6+PTX" or "Volta Turing".
  void want_gpus(const std::string& list, const Location& where);

  void add_package(const Located<std::string>& package);
  /// Takes in a variable that the spec says in another way, or needs not say. False for any other.
  bool absorb_variable(const std::string& name, const std::string& value, const Location& where);
  /// Sets a variable of the image, unless the spec has a better place for it.
  void add_variable(const std::string& name, const std::string& value, const Location& where);
  void add_index(const Located<std::string>& url);
  /// `text` without the logins in its URLs, which do not belong in a spec.
  std::string without_logins(const Located<std::string>& text);
};

void set_variable(Variables& variables, const std::string& name, const std::string& value);

void add_once(Strings& items, const std::string& item);

/// Appends `item` unless one with its value is there.
template <typename T>
void add_once(std::vector<Located<T>>& items, const Located<T>& item) {
  for (const Located<T>& other : items) {
    if (other.value == item.value) return;
  }
  items.push_back(item);
}

}  // namespace cudaimg
