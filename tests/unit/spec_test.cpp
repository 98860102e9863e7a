#include "build/run_config.h"
#include "lock/request.h"
#include "spec/variants.h"
#include "support.h"

namespace cudaimg {
namespace {

using namespace std::literals;

Spec spec_from(const std::string& text) {
  const TempPath directory = temporary_directory();
  write_file(directory / "app.yaml", text);
  return load_spec(directory / "app.yaml");
}

const std::string kBase = "base: debian:12\n";

}  // namespace

TEST_CASE("an error points at its place") {
  const std::string error = failure_of([] { spec_from(kBase + "env: {\xc3\xa9: x, a=b: y}\n"); });
  check_contains(error,
                 "app.yaml:2:13: `a=b` is not a variable's name\n"
                 "    2 | env: {\xc3\xa9: x, a=b: y}\n"
                 "      |             ^\n");
}

TEST_CASE("a PPA stands for its address at Launchpad") {
  const TempPath directory = temporary_directory();
  write_file(directory / "key.gpg", "\x99");
  write_file(directory / "app.yaml", kBase + "repositories: {url: \"ppa:a/b\", key: key.gpg}\n");
  const OsRepository ppa = load_spec(directory / "app.yaml").repositories.at(0);
  CHECK(ppa.url == "https://ppa.launchpadcontent.net/a/b/ubuntu");
  CHECK(ppa.components == Strings{"main"});
}

TEST_CASE("a wrong or impossible spec is refused with what would work") {
  struct Row {
    std::string text;
    std::string message;
    std::string hint;
  };
  const std::vector<Row> rows = {
      {"", ":1:1: the spec has no `base`", "base: debian:12"},
      {"- a\n", "the spec must be a map", ""},
      {"base: debain:12\n", ":1:7: unknown base", "did you mean `debian:12`?"},
      {"base: rocky:7\n", "unknown base", "did you mean `rocky:"},
      {"base: host.org/My/Image\n", ":1:7: `host.org/My/Image` is not an image reference",
       "lower case"},
      {kBase + "pyton: 3.11\n", ":2:1: unknown key `pyton`", "did you mean `python`?"},
      {kBase + "matrix: {}\n", "`matrix` has no axis", ""},
      {kBase + "cuda: 12.8\ncuda: 13.0\n", ":3:1: `cuda` is given twice", ""},
      {kBase + "---\ncuda: 13.0\n", "one YAML document", ""},
      {kBase + "cuda: latest\n", ":2:7: `latest` is not a version", "12.8"},
      {kBase + "cuda: 12.7\n", "CUDA 12.7 is not available", "12.6, 12.8"},
      {kBase + "cuda: {version: 13.0, libraries: [cubals]}\n", ":2:35:", "did you mean `cublas`?"},
      {kBase + "cuda: {libraries: all}\n", "needs a `version`", ""},
      {kBase + "cudnn: 9\n", "`cudnn` needs `cuda`", ""},
      {kBase + "cuda: 13.0\ncudnn: 8\n", ":3:8: cuDNN 8 has no build for CUDA 13.0",
       "use cuDNN 9.12 or newer, or use CUDA 10.1 to 12.9"},
      {kBase + "cuda: 13.0\ncudnn: 9.10\n", "cuDNN 9.10 has no build", ""},
      {kBase + "cuda: 13.0\ngpus: [sm_80, sm_70]\n", ":3:15: CUDA 13.0 cannot compile for sm_70",
       "CUDA 9.2 to 12.9"},
      {kBase + "cuda: 12.4\ngpus: B200\n", "cannot compile for sm_100", "CUDA 12.8 to"},
      {kBase + "cuda: 12.8\ncudnn: 9.12\ngpus: V100\n", "does not run on sm_70", "older than 9.11"},
      {kBase + "cuda: 13.0\ndriver: 550\n", ":3:9: CUDA 13.0 does not run on driver 550",
       "use driver 580 or newer, or use CUDA 9.2 to 12.9"},
      {kBase + "gpus: [H1000]\n", "unknown GPU", "did you mean `H100`?"},
      {kBase + "python: 2.7\n", "Python 2.7 is not available", "3.6 or newer"},
      {kBase + "conda: [bioconda::samtools]\n", "not a package of conda-forge", ""},
      {kBase + "pip: [jax[cuda12]]\n", "not valid YAML", "quote a value that holds brackets"},
      {kBase + "pip: [numpy>=1,<2]\n", "`<2` names no package", "quote a requirement"},
      {kBase + "pip: {find_links: [nowhere]}\n", "there is no directory `nowhere`", ""},
      {kBase + "pip: {bytecode: maybe}\n", "`bytecode` must be true or false", ""},
      {kBase + "packages: [\"git curl\"]\n", "is not a package", "NAME=VERSION"},
      {kBase + "cuda:\xc2\xa0"
               "13.0\n",
       ":2:", "no-break space"},
      {"```yaml\n" + kBase + "```\n", "", "Markdown fence"},
      {kBase + "repositories: [{suite: sid}]\n", "needs a `url`", "`components` can stand alone"},
      {kBase + "repositories: [{url: \"ppa:a/b\"}]\n", "needs a `key`", ""},
      {kBase + "repositories: [{url: \"http://a\", key: \"http://a/key\"}]\n", "`key` is a file",
       "commit it"},
      {kBase + "repositories: [{url: \"http://a\", key: app.yaml}]\n", "no OpenPGP public key", ""},
      {kBase + "repositories: [{url: \"http://a\", suite: /, components: main}]\n",
       "has no components", ""},
      {kBase + "cuda: {version: 13.0, installer: {url: \"http://a/b.deb\"}}\n", "`sha256`", ""},
      {kBase + "cuda: {version: 13.0, installer: {path: cuda.run}}\n", "holds no repository",
       "recipe"},
      {kBase + "workdir: app\n", "not an absolute path", ""},
      {kBase + "cmd: python main.py\n", "a command is a list", "[python, main.py]"},
      {kBase + "name: ../up\n", "is not a name", ""},
      {kBase + "env: [A=1]\n", "`env` must be a map", ""},
      {kBase + "labels: {a: \xe9}\n", "is not UTF-8 text, at line 2", ""},
  };
  for (const Row& row : rows) {
    CAPTURE(row.text);
    const std::string error = failure_of([&] { spec_from(row.text); });
    check_contains(error, row.message);
    check_contains(error, row.hint);
    CHECK_THROWS_AS(spec_from(row.text), InvalidInput);
  }
}

TEST_CASE("a version is text as typed") {
  const Spec spec =
      spec_from(kBase + "cuda: 12.8\ncudnn: 9.10\ngpus: [sm_80, 9.0, L4, 12.0, rtx-3090]");
  CHECK(spec.cuda.cudnn.value().value.str() == "9.10");
  std::vector<int> numbers;
  for (const auto& gpu : spec.cuda.gpus) numbers.push_back(gpu.value.number);
  CHECK(numbers == std::vector{80, 90, 89, 120, 86});
}

TEST_CASE("a base is a short name or any image") {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"Ubuntu:22.04", "docker.io/library/ubuntu:22.04"},
      {"ubuntu:16.04", "docker.io/library/ubuntu:16.04"},
      {"rocky:9", "docker.io/rockylinux/rockylinux:9"},
      {"ubi:9", "registry.access.redhat.com/ubi9/ubi:latest"},
      {"debian:12-slim", "docker.io/library/debian:12-slim"},
      {"python", "docker.io/library/python:latest"},
      {"nvidia/cuda:12.8.1-base-ubuntu24.04", "docker.io/nvidia/cuda:12.8.1-base-ubuntu24.04"},
      {"docker://nvcr.io/nvidia/pytorch:25.01-py3", "nvcr.io/nvidia/pytorch:25.01-py3"},
      {"registry:5000/a/b", "registry:5000/a/b:latest"},
      {"localhost/a@sha256:" + std::string(64, 'f'), "localhost/a@sha256:" + std::string(64, 'f')},
      {"oci:/images/a:v1", "oci:/images/a:v1"},
  };
  for (const auto& row : rows) {
    CHECK(to_string(std::get<ImageReference>(spec_from("base: " + row.first).base.value)) ==
          row.second);
  }
}

TEST_CASE("a CUDA newer than the catalogue is accepted") {
  CHECK(spec_from(kBase + "cuda: 13.9\ngpus: [sm_130]").cuda.version.value().value.str() == "13.9");
}

TEST_CASE("a spec as people save it asks for the same as the clean one") {
  const std::string clean = kBase + "cuda: 13.0\npip: [numpy, six]\n";
  const TempPath cache = temporary_directory();
  Workspace workspace(cache.path(), 1, true);
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text :
       {replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"), "\xef\xbb\xbf" + clean,
        utf16, "---\n" + clean + "---\n",
        "base: Debian:Bookworm\ncuda: '13.0'\npackages:\npip:\n  - six  # why\n  -\n  - numpy\n"s,
        "<<: {base: debian:11, cuda: {version: 13.0}}\n" + kBase + "pip: |\n  numpy\n  six\n",
        clean + "env: {A: b}\nlabels: {c: d}\ngpus: H100\nuser: 1000\n"}) {
    CAPTURE(text);
    CHECK(request_of(spec_from(text), workspace) == request_of(spec_from(clean), workspace));
  }
}

TEST_CASE("env may build on the image's variables, and other text stays text") {
  const Spec spec = spec_from(kBase + R"(env:
    PATH: /app:$PATH
    BOTH: ${HOME}/x:$HOME
    LD_LIBRARY_PATH: /lib:$LD_LIBRARY_PATH
    PYTHONPATH: ${PYTHONPATH}:/app
    SECRET: pa$word $(id)
    EMPTY:
    NUMBER: 1.10
    LATER: v${NUMBER:-})");
  CHECK(with_assigned({{"PATH", "/bin"}, {"HOME", "/h"}}, spec.env) ==
        Environment{{"PATH", "/app:/bin"},
                    {"HOME", "/h"},
                    {"BOTH", "/h/x:/h"},
                    {"LD_LIBRARY_PATH", "/lib"},
                    {"PYTHONPATH", "/app"},
                    {"SECRET", "pa$word $(id)"},
                    {"EMPTY", ""},
                    {"NUMBER", "1.10"},
                    {"LATER", "v1.10"}});
}

}  // namespace cudaimg
