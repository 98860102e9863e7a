#include "spec/slug.h"
#include "spec/variants.h"
#include "support.h"

namespace cudaimg {
namespace {

Variants variants_from(const std::string& text) {
  const TempPath directory = temporary_directory();
  write_file(directory / "app.yaml", "base: debian:12\n" + text);
  return load_variants(directory / "app.yaml");
}

std::string labels_of(const Variants& variants) {
  Strings labels;
  for (const Variant& variant : variants) {
    for (const Spec& spec : variant.specs) labels.push_back(spec.label);
  }
  return join(labels, ", ");
}

}  // namespace

TEST_CASE("a slug is a valid part of a tag and of an image's name") {
  for (const auto& [text, expected] : std::map<std::string, std::string>{{"debian:12", "debian-12"},
                                                                         {"cuda12.8", "cuda12.8"},
                                                                         {"./My app.", "My-app"},
                                                                         {"a..b_.c", "a-b-c"},
                                                                         {"é", ""}}) {
    CHECK(slug(text) == expected);
  }
}

TEST_CASE("each image of a spec has a label of its own") {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"platforms: linux/arm64", ""},
      {"platforms: [linux/arm64, linux/amd64]", "linux/amd64, linux/arm64"},
      {"matrix: {cuda: [12.8, 13.0], python: [3.10, 3.12]}",
       "cuda12.8-python3.10, cuda12.8-python3.12, cuda13.0-python3.10, cuda13.0-python3.12"},
      {"matrix: {base: [debian:11, debian:13], gpus: [RTX 4090]}",
       "debian-11-RTX-4090, debian-13-RTX-4090"},
      {"matrix: {cuda: [12.8, 13.0], python: [3.9, 3.12], tag: 'cu{cuda}_py{python}', exclude: "
       "[{cuda: 13.0, python: 3.9}]}",
       "cu12.8_py3.9, cu12.8_py3.12, cu13.0_py3.12"},
      {"matrix: {kind: {plain: , both: {platforms: [linux/amd64, linux/arm64]}}}",
       "plain, both linux/amd64, both linux/arm64"},
  };
  for (const auto& [text, labels] : rows) CHECK(labels_of(variants_from(text)) == labels);
}

TEST_CASE("a variant adds to lists and maps, and replaces the rest") {
  const Variants variants = variants_from(R"(
cuda: {version: 12.4, libraries: [cufft]}
pip: {packages: [numpy], bytecode: false}
packages: git
env: {A: a, B: b}
cmd: [one, two]
matrix:
  cuda: [13.0]
  kind:
    more: {pip: cupy, packages: [vim], env: {B: c}, cmd: [three]}
    same: {}
)");
  const Spec& more = variants.at(0).specs.at(0);
  CHECK(more.cuda.version->value.str() == "13.0");
  CHECK(more.cuda.libraries == Strings{"cufft"});
  CHECK(more.pip.lines.at(1).value == "cupy");
  CHECK(more.pip.lines.at(1).where.line == 11);
  CHECK_FALSE(more.pip.bytecode);
  CHECK(more.packages.size() == 2);
  CHECK(more.env == Variables{{"A", "a"}, {"B", "c"}});
  CHECK(more.cmd == Strings{"three"});
  const Spec& same = variants.at(1).specs.at(0);
  CHECK(same.pip.lines.size() == 1);
  CHECK(same.env == Variables{{"A", "a"}, {"B", "b"}});
}

TEST_CASE("a wrong matrix or platform is refused at its place") {
  const std::string many = "[0, 1, 2, 3, 4, 5, 6]";
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"platforms: [linux/riscv64]", ":2:13: `linux/riscv64` is not a supported platform"},
      {"cuda: 12.8\ngpus: GB10", "CUDA 12.8 cannot compile for sm_121"},
      {"matrix: [a]", "`matrix` must be a map"},
      {"matrix: {cuda: []}", ":2:10: `cuda` has no values"},
      {"matrix: {cuda: [13.0, 13.0]}", ":2:23: `13.0` is given twice"},
      {"matrix: {pyton: [3.11]}", ":2:10: unknown key `pyton`"},
      {"matrix: {pip: [[a, b]]}", "must be a single value"},
      {"matrix: {kind: {a: {matrix: {}}}}", ":2:21: unknown key `matrix`"},
      {"cudnn: 8\nmatrix: {cuda: [12.8, 13.0]}", "the variant `cuda13.0` is wrong"},
      {"matrix: {cuda: [12.8, 13.0], tag: one}", ":2:35: two variants are named `one`"},
      {"matrix: {cuda: [12.8], tag: '{cdua}'}", "`{cdua}` is not a valid tag"},
      {"matrix: {cuda: [12.8], exclude: [{cuda: 12.9}]}", ":2:34: no variant has these values"},
      {"matrix: {cuda: [12.8], exclude: {cuda: 12.8}}", "leaves no variant"},
      {"matrix: {a: " + many + ", b: " + many + ", c: " + many + "}", "more than 256 variants"},
  };
  for (const auto& row : rows)
    check_contains(failure_of([&] { variants_from(row.first); }), row.second);
}

}  // namespace cudaimg
