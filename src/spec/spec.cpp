#include "spec/spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/catalogue.h"
#include "cuda/compatibility.h"
#include "spec/document.h"

namespace cudaimg {
namespace {

std::string matching(const Value& value, const std::string& pattern, const std::string& kind,
                     const std::string& hint) {
  std::string text = value.text();
  if (match(text, pattern).empty()) value.fail(fmt::format("`{}` is not {}", text, kind), hint);
  return text;
}

std::optional<Located<Version>> read_version(const std::optional<Value>& value,
                                             const std::string& example) {
  if (!value) return std::nullopt;
  const auto version = Version::parse(trim(value->text()));
  if (!version) {
    value->fail(fmt::format("`{}` is not a version", value->text()),
                "write only numbers and dots, as in " + example);
  }
  return Located<Version>{*version, value->where()};
}

Base read_base(const Value& value, const fs::path& directory) {
  const std::string text = value.text();
  try {
    return parse_base(text, directory);
  } catch (const InvalidInput& error) {
    value.fail(error.what(), error.hint);
  }
}

Strings read_libraries(const Value& value) {
  Strings known;
  for (const auto& [name, wheel] : CudaCatalogue::get().libraries) known.push_back(name);
  Strings chosen;
  for (const Value& item : value.list()) {
    const std::string name = lowercase(item.text());
    if (name == "all") return known;
    if (std::ranges::count(known, name) == 0) {
      item.fail(fmt::format("unknown CUDA library `{}`", item.text()), suggest(name, known));
    }
    chosen.push_back(name);
  }
  return chosen;
}

Located<Architecture> read_gpu(const Value& value) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  if (const auto gpu = catalogue.parse_gpu(value.text())) return {*gpu, value.where()};
  const std::string near = did_you_mean(value.text(), catalogue.gpu_names());
  value.fail(fmt::format("unknown GPU `{}`", value.text()),
             near.empty() ? "give its compute capability, as in sm_90 or 9.0" : near);
}

CudaRequest read_cuda(const Fields& spec) {
  CudaRequest request{.version = std::nullopt,
                      .libraries = CudaCatalogue::get().default_libraries,
                      .cudnn = read_version(spec["cudnn"], "9 or 9.10"),
                      .gpus = {},
                      .driver = read_version(spec["driver"], "550")};
  if (const auto cuda = spec["cuda"]; cuda && cuda->is_map()) {
    const Fields fields(*cuda, {"version", "libraries"}, {"nvcc", "installer"});
    request.version = read_version(fields["version"], "12.8");
    if (!request.version) cuda->fail("`cuda` needs a `version`");
    if (const auto libraries = fields["libraries"]) request.libraries = read_libraries(*libraries);
  } else {
    request.version = read_version(cuda, "12.8");
  }
  if (const auto gpus = spec["gpus"]) {
    for (const Value& gpu : gpus->list()) request.gpus.push_back(read_gpu(gpu));
  }
  if (request.version) {
    check_compatibility(request, request.version->value);
  } else if (request.cudnn) {
    throw LocatedError(request.cudnn->where, "`cudnn` needs `cuda`", "add `cuda: 13.0`");
  }
  return request;
}

std::vector<Located<std::string>> read_pip_lines(const Value& value) {
  std::vector<Located<std::string>> lines;
  for (const Value& item : value.list()) {
    for (const std::string& line : split(replace_all(item.text(), "\\\n", ""), "\n")) {
      if (line.find_first_of("<>=!") == 0) {
        item.fail(fmt::format("`{}` names no package", line),
                  "in [...], quote a requirement that holds a comma: \"numpy>=1.26,<2\"");
      }
      lines.push_back({line, item.where()});
    }
  }
  return lines;
}

PipRequest read_pip(const Value& value, const fs::path& directory) {
  PipRequest request;
  if (!value.is_map()) {
    request.lines = read_pip_lines(value);
    return request;
  }
  const Fields fields(value, {"packages", "indexes", "find_links", "bytecode"},
                      {"from", "exclude", "override"});
  if (const auto packages = fields["packages"]) request.lines = read_pip_lines(*packages);
  if (const auto bytecode = fields["bytecode"]) request.bytecode = bytecode->boolean();
  if (const auto indexes = fields["indexes"]) {
    for (const Value& index : indexes->list()) {
      request.indexes.push_back(matching(index, R"((https?|file)://\S+)", "an index's URL",
                                         "for a directory of wheels, use `find_links`"));
    }
  }
  if (const auto links = fields["find_links"]) {
    for (const Value& item : links->list()) {
      const std::string link = item.text();
      if (link.find("://") == std::string::npos && !fs::exists(directory / link)) {
        item.fail(fmt::format("there is no directory `{}`", link));
      }
      request.find_links.push_back(link);
    }
  }
  return request;
}

std::vector<std::pair<std::string, std::string>> read_pairs(const Value& map,
                                                            const std::string& key_pattern,
                                                            const std::string& kind) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const Value::Member& member : map.members()) {
    pairs.emplace_back(matching(member.key, key_pattern, kind, "write it as `NAME: value`"),
                       member.value.is_null() ? "" : member.value.text());
  }
  return pairs;
}

std::optional<Strings> read_command(const std::optional<Value>& value) {
  if (!value) return std::nullopt;
  if (!value->is_list() && value->text().find_first_of(" \t\n") != std::string::npos) {
    value->fail("a command is a list of arguments",
                fmt::format("write it as [{}]", join(split(value->text(), " \t\n"), ", ")));
  }
  return value->texts();
}

void read_run_config(const Fields& fields, Spec& spec) {
  if (const auto env = fields["env"])
    spec.env = read_pairs(*env, R"([^=\s]+)", "a variable's name");
  if (const auto labels = fields["labels"]) {
    const auto pairs = read_pairs(*labels, ".+", "a label's name");
    spec.labels = {pairs.begin(), pairs.end()};
  }
  if (const auto user = fields["user"]) {
    spec.user = {matching(*user, R"([\w.$-]+(:[\w.$-]+)?)", "a user", "write USER or USER:GROUP"),
                 user->where()};
  }
  if (const auto workdir = fields["workdir"]) {
    const fs::path path = matching(*workdir, "/.*", "an absolute path", "start it with /");
    spec.workdir = "/" + join(split(path.lexically_normal().native(), "/"), "/");
  }
  spec.entrypoint = read_command(fields["entrypoint"]);
  spec.cmd = read_command(fields["cmd"]);
}

void read_packages(const Value& value, Spec& spec) {
  for (const Value& item : value.list()) {
    spec.packages.push_back(
        {matching(item, R"([\w+.-]+(=[\w+.:~-]+)?)", "a package", "write NAME or NAME=VERSION"),
         item.where()});
  }
}

void check_python(const Located<Version>& python, const DebianRelease& release) {
  const auto provides = [&](const DebianRelease& other) {
    return other.python_version.starts_with(python.value.first(2));
  };
  if (provides(release)) return;
  std::string hint = "use `python: " + release.python_version.str() + "`";
  for (const DebianRelease& other : DebianRecipe::get().releases) {
    if (provides(other)) hint += ", or `base: " + other.name + "`";
  }
  throw LocatedError(python.where,
                     fmt::format("{} has Python {}, not {}", release.name,
                                 release.python_version.str(), python.value.str()),
                     hint);
}

}  // namespace

Spec load_spec(const fs::path& file) {
  const Value document = Value::load(file);
  if (file.extension() == ".lock") throw InvalidInput("that is a lock", "name the spec instead");
  const Fields fields(
      document,
      {"name", "base", "cuda", "cudnn", "gpus", "driver", "python", "packages", "pip", "env",
       "user", "workdir", "entrypoint", "cmd", "labels"},
      {"platforms", "repositories", "conda", "files", "build", "run", "verify", "matrix"});
  Spec spec;
  spec.file = file;
  spec.directory = fs::canonical(fs::absolute(file).parent_path());
  spec.name = file.stem();
  if (const auto name = fields["name"]) {
    spec.name = matching(*name, R"([^/:.\s][^/:\n]*)", "a name", "it names a directory: no / or :");
  }
  const auto base = fields["base"];
  if (!base) document.fail("the spec has no `base`", "add `base: debian:12`");
  spec.base = {read_base(*base, spec.directory), base->where()};
  spec.cuda = read_cuda(fields);
  spec.python = read_version(fields["python"], "3.11");
  if (spec.python && spec.debian() != nullptr) check_python(*spec.python, *spec.debian());
  if (const auto packages = fields["packages"]) read_packages(*packages, spec);
  if (const auto pip = fields["pip"]) spec.pip = read_pip(*pip, spec.directory);
  read_run_config(fields, spec);
  return spec;
}

}  // namespace cudaimg
