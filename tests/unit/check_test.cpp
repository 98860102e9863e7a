#include "check/check.h"

#include "oci/image.h"
#include "support.h"

namespace cudaimg {
namespace {

using Code = std::vector<GpuCode>;

/// An image with CUDA and one package, which has an extension for each of `modules`.
std::vector<LayerContents> image_with(const std::vector<Code>& modules) {
  LayerContents layer;
  layer.binaries["lib/libcudart.so.13"] = {};
  layer.files["site/demo-1.dist-info/METADATA"] = "";
  for (size_t i = 0; i < modules.size(); ++i) {
    const std::string name = std::to_string(i) + ".abi3.so";
    layer.binaries["site/" + name] = {.gpu_code = modules[i]};
    layer.files["site/demo-1.dist-info/RECORD"] += name + ",,\n";
  }
  for (const auto& [path, elf] : layer.binaries) layer.entries.push_back({path});
  for (const auto& [path, text] : layer.files) layer.entries.push_back({path});
  return {layer};
}

TEST_CASE("the supported architectures are those that the essential code runs on") {
  const auto sm = [](int number, char suffix = 0, uint64_t size = 1000) {
    return GpuCode{number, suffix, 0, size};
  };
  const auto ptx = [](int number, int version, char suffix = 0) {
    return GpuCode{number, suffix, version, 1000};
  };
  struct Row {
    std::vector<Code> modules;
    std::string supported;
    std::optional<Version> driver = {};
  };
  const std::vector<Row> rows = {
      {{}, "75 80 86 90 100 103 120"},
      {{{sm(80)}}, "80 86"},
      {{{sm(86), sm(70)}}, "75 86"},
      {{{sm(100, 'a')}}, "100"},
      {{{sm(100, 'f')}}, "100 103"},
      {{{ptx(90, 87)}}, "90 100 103 120"},
      {{{ptx(90, 87, 'a')}}, "90"},
      {{{ptx(100, 88, 'f')}}, "100 103"},
      // No host has a Blackwell GPU and a driver before 570.
      {{{sm(80), ptx(80, 87)}}, "80 86 100 103 120", Version{550}},
      {{{sm(80), ptx(80, 99)}}, "80 86", Version{620}},
      // A stray kernel is not support, and a small file does not speak for its package.
      {{{sm(90), sm(75, 0, 1)}}, "90"},
      {{{sm(80), sm(90)}, {sm(90, 0, 100)}}, "80 86 90"},
      {{{sm(80), sm(90)}, {sm(90)}}, "90"},
  };
  for (const Row& row : rows) {
    Strings numbers;
    for (const Architecture gpu : supported_architectures(
             image_with(row.modules), {{75}, {80}, {86}, {90}, {100}, {103}, {120}}, row.driver)) {
      numbers.push_back(std::to_string(gpu.number));
    }
    CHECK(join(numbers, " ") == row.supported);
  }
}

TEST_CASE("with no GPUs listed, PTX is an error only if nothing can run") {
  const CheckOptions options{.driver = Version{580}};
  CHECK(check_image(image_with({{{80, 0, 0, 8}, {80, 0, 93, 8}}}), {}, options).empty());
  const Findings findings = check_image(image_with({{{80, 0, 93, 8}}}), {}, options);
  REQUIRE(findings.size() == 1);
  check_contains(findings[0].remedy, "`driver: 610`");
}

TEST_CASE("a package that was built from CUDA sources must have GPU code") {
  const auto image = image_with({Code()});
  CHECK(check_image(image, {}, {}).empty());
  const Findings findings = check_image(image, {}, {.built_from_cuda = {"demo"}});
  REQUIRE(findings.size() == 1);
  CHECK((findings[0].id == "no-gpu-code" && has_error(findings)));
}

TEST_CASE("findings survive the cache") {
  const Findings findings = {{"cpu-torch", Severity::error, "two\nlines", "mend it"},
                             {"file-collision", Severity::warning, "words", ""}};
  const std::string bytes = serialize_findings(findings);
  CHECK(parse_findings(bytes) == findings);
  CHECK_THROWS_AS(parse_findings(bytes.substr(0, bytes.size() - 1)), Error);
}

}  // namespace
}  // namespace cudaimg
