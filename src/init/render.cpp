#include "init/render.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "init/knowledge.h"

namespace cudaimg {
namespace {

using Out = YAML::Emitter;

/// Text in [...] or {...}, where more characters have a meaning than the emitter quotes.
void put_inline(Out& out, const std::string& text) {
  if (match(text, R"([\w./=+-]*[\w.][\w./=+-]*)").empty()) out << YAML::DoubleQuoted;
  out << text;
}

void put(Out& out, const std::string& text) {
  out << text;
}

void put(Out& out, const Located<std::string>& text) {
  out << text.value;
}

void put(Out& out, const Step& step) {
  const std::string& command = step.command.value;
  const bool long_form = step.network || !step.secrets.empty();
  if (long_form) out << YAML::BeginMap << "command";
  const bool printable = std::ranges::none_of(
      command, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
  if (printable && command.find('\n') != std::string::npos) out << YAML::Literal;
  out << command;
  if (step.network) out << "network" << true;
  if (!step.secrets.empty()) out << "secrets" << YAML::Flow << step.secrets;
  if (long_form) out << YAML::EndMap;
}

/// Writes `key` and its list, unless that is empty.
void put_list(Out& out, const char* key, const auto& items) {
  if (items.empty()) return;
  out << key << YAML::BeginSeq;
  for (const auto& item : items) put(out, item);
  out << YAML::EndSeq;
}

void put_words(Out& out, const char* key, const Strings& words) {
  out << key << YAML::Flow << YAML::BeginSeq;
  for (const std::string& word : words) put_inline(out, word);
  out << YAML::EndSeq;
}

void put_pairs(Out& out, const char* key, const auto& pairs) {
  if (pairs.empty()) return;
  out << key << YAML::BeginMap;
  for (const auto& [name, value] : pairs) out << name << value;
  out << YAML::EndMap;
}

void put_files(Out& out, const std::vector<FileCopy>& files, const Draft& draft) {
  if (files.empty()) return;
  out << "files" << YAML::BeginSeq;
  for (const FileCopy& file : files) {
    out << YAML::Flow << YAML::BeginMap;
    if (const auto* download = std::get_if<FileCopy::Download>(&file.from)) {
      put_inline(out << "url", download->url);
      if (download->sha256) out << "sha256" << download->sha256->hex();
    } else {
      put_inline(out << "from", draft.relative(std::get<fs::path>(file.from)));
    }
    put_inline(out << "to", file.to + (file.into && file.to != "/" ? "/" : ""));
    if (file.unpack) out << "unpack" << true;
    if (!file.exclude.empty()) put_words(out, "exclude", file.exclude);
    if (file.mode) out << "mode" << fmt::format("{:03o}", *file.mode);
    if (file.owner) put_inline(out << "owner", file.owner->value);
    out << YAML::EndMap;
  }
  out << YAML::EndSeq;
}

void put_cuda(Out& out, const CudaRequest& cuda) {
  if (cuda.version && (cuda.nvcc || !cuda.libraries.empty())) {
    out << "cuda" << YAML::BeginMap << "version" << cuda.version->value.str();
    if (cuda.libraries.size() == 1) {
      out << "libraries" << cuda.libraries[0] << YAML::Comment("or only some: [cublas, cufft]");
    } else if (!cuda.libraries.empty()) {
      put_words(out, "libraries", cuda.libraries);
    }
    if (cuda.nvcc) out << "nvcc" << true;
    out << YAML::EndMap;
  } else if (cuda.version) {
    out << "cuda" << cuda.version->value.str();
  }
  if (cuda.cudnn) out << "cudnn" << cuda.cudnn->value.str();
  Strings gpus;
  for (const Located<Architecture>& gpu : cuda.gpus) gpus.push_back(gpu.value.str());
  if (!gpus.empty()) put_words(out, "gpus", gpus);
}

void put_pip(Out& out, const PipRequest& pip) {
  if (!pip.from && pip.indexes.empty() && pip.find_links.empty())
    return put_list(out, "pip", pip.lines);
  out << "pip" << YAML::BeginMap;
  if (pip.from) out << "from" << pip.from->value;
  put_list(out, "packages", pip.lines);
  put_list(out, "indexes", pip.indexes);
  put_list(out, "find_links", pip.find_links);
  out << YAML::EndMap;
}

void put_build(Out& out, const Draft& draft) {
  const BuildRequest& build = draft.spec.build;
  if (build.packages.empty() && build.env.empty() && build.keep.empty()) return;
  out << "build" << YAML::BeginMap;
  put_list(out, "packages", build.packages);
  put_pairs(out, "env", build.env);
  put_files(out, build.files, draft);
  put_list(out, "run", build.run);
  Variables kept;
  for (const auto& [from, to] : build.keep) kept.emplace_back(from.value, to);
  put_pairs(out, "keep", kept);
  out << YAML::EndMap;
}

void put_run_config(Out& out, const Spec& spec) {
  put_pairs(out, "env", spec.env);
  if (spec.user) out << "user" << spec.user->value;
  if (spec.workdir) out << "workdir" << *spec.workdir;
  if (spec.entrypoint) put_words(out, "entrypoint", *spec.entrypoint);
  if (spec.cmd) put_words(out, "cmd", *spec.cmd);
  put_pairs(out, "labels", spec.labels);
}

/// The keys that `write` emits, under a comment. If it emits none, `example` as a comment.
std::string section(const std::string& comment, const auto& write,
                    const std::string& example = {}) {
  Out out;
  out << YAML::BeginMap;
  write(out);
  out << YAML::EndMap;
  const std::string body = out.c_str();
  if (body == "{}" && example.empty()) return {};
  return fmt::format("\n# {}\n{}\n", comment, body == "{}" ? "# " + example : body);
}

std::string shown(const fs::path& file, const fs::path& directory) {
  return replace_all(fs::absolute(file).lexically_normal().lexically_proximate(directory), "\n",
                     " ");
}

}  // namespace

Strings format_notes(const Draft& draft, const fs::path& directory) {
  auto notes = draft.notes;
  std::ranges::stable_sort(notes, {}, [](const Located<std::string>& note) {
    return std::tie(note.where.file, note.where.line);
  });
  Strings lines;
  for (const auto& [text, where] : notes) {
    lines.push_back(fmt::format("{}:{}: {}", shown(where.file, directory), where.line, text));
  }
  return lines;
}

std::string render_spec(const Draft& draft, const fs::path& source) {
  const Spec& spec = draft.spec;
  std::string text =
      fmt::format("# Written by `cudaimg init` from {}.\n", shown(source, spec.directory));
  if (!draft.notes.empty()) {
    text += "#\n# To review:\n#   " + join(format_notes(draft, spec.directory), "\n#   ") + "\n";
  }
  if (!draft.needless.empty()) {
    text += fmt::format("#\n# Housekeeping that cudaimg makes needless is left out, at line {}.\n",
                        fmt::join(draft.needless, ", "));
  }
  text += section("The image's name, and the system that it starts from.", [&](Out& out) {
    if (!spec.name.empty()) out << "name" << spec.name;
    out << "base" << draft.base.value;
    if (spec.python) out << "python" << spec.python->value.str();
  });
  text += section(
      spec.cuda.version
          ? "One CUDA serves the image and its packages."
          : "Unless it is set, CUDA is whichever the base or the `pip` packages bring.",
      [&](Out& out) { put_cuda(out, spec.cuda); }, "cuda: " + known().default_cuda.str());
  text +=
      section("The base's packages.", [&](Out& out) { put_list(out, "packages", spec.packages); });
  text += section("conda-forge's packages, which are installed in /opt/conda.",
                  [&](Out& out) { put_list(out, "conda", spec.conda); });
  text += section("Python packages, which are resolved together and installed in /opt/venv.",
                  [&](Out& out) { put_pip(out, spec.pip); });
  text +=
      section("A throwaway stage with nvcc and a compiler. Source packages are built there too.",
              [&](Out& out) { put_build(out, draft); });
  text += section(
      "The project's own files, by paths relative to this spec.",
      [&](Out& out) { put_files(out, spec.files, draft); }, "files: [{from: ., to: /app}]");
  text += section("Steps run last, as root, in `workdir`, and without network unless they ask.",
                  [&](Out& out) { put_list(out, "run", spec.run); });
  return text + section(
                    "How a container starts.", [&](Out& out) { put_run_config(out, spec); },
                    "entrypoint: [python, /app/main.py]");
}

}  // namespace cudaimg
