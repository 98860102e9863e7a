#include "base/progress.h"
#include "build/assemble.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "run/driver.h"
#include "run/verify.h"

namespace cudaimg {
namespace {

/// `word` as it must be typed in a shell.
std::string shell_word(const std::string& word) {
  if (!match(word, R"([\w@%+=:,./-]+)").empty()) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

nlohmann::json to_json(const AssembledImage& built) {
  nlohmann::json result = {{"layers", nlohmann::json::array()},
                           {"findings", nlohmann::json::array()},
                           {"uploaded_bytes", 0}};
  for (const Layer& layer : built.image.layers) {
    result["layers"].push_back({{"name", layer.name.empty() ? "base" : layer.name},
                                {"digest", layer.blob.digest.str()},
                                {"size", layer.blob.size}});
  }
  for (const Warning& warning : built.warnings) {
    result["findings"].push_back(
        {{"id", warning.id}, {"severity", "warning"}, {"message", warning.message}});
  }
  return result;
}

void report_written(const AssembledImage& built, const LayoutReference& output,
                    const Stopwatch& stopwatch) {
  uint64_t size = 0;
  for (const Layer& layer : built.image.layers) size += layer.blob.size;
  progress("Wrote",
           fmt::format("{}: {} in {} layers, {} reused ({})", output.str(), human_size(size),
                       built.image.layers.size(), built.reused_layers, stopwatch.elapsed()));
}

/// Says how the verification went, and returns the build's exit status.
Exit conclude(const std::optional<Verification>& verification, const AssembledImage& built,
              const LayoutReference& output, VerifyMode mode) {
  const Exit outcome = verification ? verification->outcome : Exit::no_gpu;
  if (outcome == Exit::done) {
    progress("Verified", verification->meaning());
  } else if (outcome == Exit::faulty_image) {
    std::cerr << describe(Error("the image failed on the GPU, so it was not written",
                                "to write it anyway, build with --verify off"))
                     .text;
  } else if (!built.has_cuda) {
    progress("Note", "not verified: the image has no CUDA");
  } else {
    progress("Note", fmt::format("not verified: {}. On a GPU host, run: cudaimg verify {}",
                                 verification ? verification->meaning() : "--verify is off",
                                 shell_word(output.str())));
  }
  return outcome == Exit::no_gpu && mode != VerifyMode::required ? Exit::done : outcome;
}

}  // namespace

int build_command(const Arguments& arguments, Workspace& workspace) {
  const Stopwatch stopwatch;
  const Spec spec = load_spec(arguments.spec);
  const LayoutReference output =
      arguments.output.empty() ? LayoutReference{replace_all(spec.name, ":", "-") + ".oci", {}}
                               : LayoutReference::parse(arguments.output);
  check_layout_writable(output);
  const bool required = arguments.verify == VerifyMode::required;
  if (required && !HostDriver::find()) {
    throw Error("verification is required, and this host has no NVIDIA GPU", {}, Exit::no_gpu);
  }

  const AssembledImage built =
      assemble(spec, update_lock(spec, arguments.lock, workspace), workspace);
  for (const Warning& warning : built.warnings) {
    progress("Warning", fmt::format("{} [{}]", warning.message, warning.id));
  }
  std::optional<Verification> verification;
  if (required || (arguments.verify == VerifyMode::automatic && built.has_cuda)) {
    verification = verify(built.image, workspace);
    std::cerr << verification->report;
  }
  const bool faulty = verification && verification->outcome == Exit::faulty_image;
  if (!faulty) {
    write_layout(output, built.image);
    report_written(built, output, stopwatch);
  }
  const Exit exit = conclude(verification, built, output, arguments.verify);

  const std::string digest = Digest::of(serialize(built.image).manifest).str();
  if (arguments.json) {
    nlohmann::json result = to_json(built);
    result["digest"] = digest;
    result["image"] = faulty ? nlohmann::json() : nlohmann::json(output.str());
    result["downloaded_bytes"] = workspace.http().downloaded_bytes();
    result["verification"] = verification ? verification->status() : "not-run";
    print_json(result);
  } else if (!faulty) {
    std::cout << digest << '\n';
  }
  return static_cast<int>(exit);
}

int lock_command(const Arguments& arguments, Workspace& workspace) {
  const Spec spec = load_spec(arguments.spec);
  const Lock lock = update_lock(spec, arguments.lock, workspace);
  if (!arguments.json) return 0;
  const auto versions = [](const auto& pins) {
    nlohmann::json object = nlohmann::json::object();
    for (const auto& [name, pin] : pins) object[name] = pin.version;
    return object;
  };
  print_json({{"lock", spec.lock_file()},
              {"packages", versions(lock.debs.packages)},
              {"wheels", versions(lock.wheels)}});
  return 0;
}

}  // namespace cudaimg
