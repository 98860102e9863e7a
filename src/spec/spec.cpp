#include "spec/spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/finding.h"
#include "cuda/catalogue.h"
#include "cuda/compatibility.h"
#include "python/pin.h"
#include "spec/document.h"
#include "spec/patterns.h"
#include "spec/pip.h"
#include "spec/repositories.h"

namespace cudaimg {
namespace {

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

std::set<Platform> read_platforms(const Fields& spec) {
  std::set<Platform> platforms;
  for (const Value& item : spec.list("platforms")) platforms.insert(item.parsed(Platform::parse));
  if (platforms.empty()) platforms.emplace();
  return platforms;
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

CudaRequest read_cuda(const Fields& spec, const fs::path& directory,
                      std::optional<CudaInstaller>& installer) {
  CudaRequest request{.version = std::nullopt,
                      .libraries = CudaCatalogue::get().default_libraries,
                      .cudnn = read_version(spec["cudnn"], "9 or 9.10"),
                      .gpus = {},
                      .driver = read_version(spec["driver"], "550")};
  if (const auto cuda = spec["cuda"]; cuda && cuda->is_map()) {
    const Fields fields(*cuda, {"version", "libraries", "nvcc", "installer"});
    if (const auto file = fields["installer"]) installer = read_installer(*file, directory);
    request.nvcc = fields.flag("nvcc");
    request.version = read_version(fields["version"], "12.8");
    if (!request.version) cuda->fail("`cuda` needs a `version`");
    if (const auto libraries = fields["libraries"]) request.libraries = read_libraries(*libraries);
  } else {
    request.version = read_version(cuda, "12.8");
  }
  for (const Value& gpu : spec.list("gpus")) request.gpus.push_back(read_gpu(gpu));
  if (request.version) {
    check_compatibility(request, request.version->value);
  } else if (request.cudnn) {
    throw LocatedError(request.cudnn->where, "`cudnn` needs `cuda`", "add `cuda: 13.0`");
  }
  return request;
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
  if (const auto env = fields["env"]) spec.env = read_variables(*env);
  if (const auto labels = fields["labels"]) {
    const auto pairs = labels->pairs(".+", "a label's name");
    spec.labels = {pairs.begin(), pairs.end()};
  }
  if (const auto user = fields["user"]) spec.user = read_user(*user);
  if (const auto workdir = fields["workdir"]) spec.workdir = workdir->absolute_path();
  spec.entrypoint = read_command(fields["entrypoint"]);
  spec.cmd = read_command(fields["cmd"]);
}

VerifyRequest read_verify(const Value& value, const fs::path& directory) {
  const Fields fields(value, {"kernels", "imports", "run", "allow"});
  VerifyRequest request;
  for (const Value& item : fields.list("kernels")) {
    item.matching(R"(.*\.cu)", "a CUDA source file", "name a .cu file that holds a whole program");
    request.kernels.push_back(read_local_path(item, directory));
  }
  for (const Value& item : fields.list("imports")) {
    request.imports.push_back(
        item.matching(R"(\w+(\.\w+)*)", "a module's name", "write it as after `import`"));
  }
  request.run = fields.texts("run");
  for (const Value& item : fields.list("allow")) {
    item.parsed(check_finding_id);
    request.allow.push_back(item.text());
  }
  return request;
}

}  // namespace

std::vector<FileCopy::Download> Spec::downloads() const {
  std::vector<FileCopy::Download> found;
  for (const auto* copies : {&files, &build.files}) {
    for (const FileCopy& copy : *copies) {
      if (const auto* download = std::get_if<FileCopy::Download>(&copy.from))
        found.push_back(*download);
    }
  }
  return found;
}

const Strings& spec_keys() {
  static const Strings keys = {
      "name",  "base", "cuda",   "cudnn",   "gpus",         "driver",   "python", "packages",
      "pip",   "env",  "user",   "workdir", "entrypoint",   "cmd",      "labels", "files",
      "build", "run",  "verify", "conda",   "repositories", "platforms"};
  return keys;
}

std::vector<Spec> read_specs(const Value& document, const fs::path& file,
                             const std::string& variant) {
  const Fields fields(document, spec_keys());
  Spec spec;
  spec.file = file;
  spec.directory = fs::canonical(fs::absolute(file).parent_path());
  spec.name = file.stem();
  if (const auto name = fields["name"]) {
    spec.name = name->matching(kNamePattern, "a name", "it names a directory: no / or :");
  }
  const auto base = fields["base"];
  if (!base) document.fail("the spec has no `base`", "add `base: debian:12`");
  spec.base = {
      base->parsed([&](const std::string& text) { return parse_base(text, spec.directory); }),
      base->where()};
  spec.cuda = read_cuda(fields, spec.directory, spec.installer);
  spec.python = read_version(fields["python"], "3.11");
  if (spec.python && spec.python->value < kOldestPython.first(spec.python->value.size())) {
    throw LocatedError(spec.python->where,
                       fmt::format("Python {} is not available", spec.python->value.str()),
                       "use 3.6 or newer");
  }
  for (const Value& item : fields.list("conda")) {
    const std::string typed =
        item.matching(R"((conda-forge::)?\w[\w.-]*([ =<>!~][^:]*)?)", "a package of conda-forge",
                      "write it as in environment.yml, such as numpy=2.1");
    spec.conda.push_back(replace_all(typed, "conda-forge::", ""));
  }
  spec.packages = read_packages(fields);
  spec.repositories = read_repositories(fields, spec.directory);
  if (const auto pip = fields["pip"]) spec.pip = read_pip(*pip, spec.directory);
  spec.files = read_files(fields, spec.directory);
  if (const auto build = fields["build"]) spec.build = read_build(*build, spec.directory);
  spec.run = read_steps(fields);
  if (const auto verify = fields["verify"]) spec.verify = read_verify(*verify, spec.directory);
  read_run_config(fields, spec);

  const std::set<Platform> platforms = read_platforms(fields);
  std::vector<Spec> specs;
  for (const Platform platform : platforms) {
    spec.platform = platform;
    spec.label = trim(join({variant, platforms.size() == 1 ? "" : platform.str()}, " "));
    specs.push_back(spec);
  }
  return specs;
}

}  // namespace cudaimg
