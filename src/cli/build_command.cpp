#include "base/progress.h"
#include "build/assemble.h"
#include "build/locking.h"
#include "build/registry_exchange.h"
#include "cli/destinations.h"
#include "cli/diagnostics.h"
#include "cli/findings_output.h"
#include "cli/output.h"
#include "cli/verifier.h"
#include "run/driver.h"
#include "run/reports.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

nlohmann::json to_json(const AssembledImage& built, const Strings& images,
                       const std::optional<Verification>& verification, Workspace& workspace) {
  nlohmann::json result = {{"digest", built.stored.digest().str()},
                           {"images", images},
                           {"verification", verification ? verification->status() : "not-run"},
                           {"probes", verification.value_or(Verification()).probes},
                           {"layers", nlohmann::json::array()},
                           {"findings", findings_to_json(built.findings)},
                           {"downloaded_bytes", workspace.http().downloaded_bytes()},
                           {"uploaded_bytes", workspace.http().uploaded_bytes()}};
  for (const Layer& layer : built.stored.image.layers) {
    result["layers"].push_back({{"name", layer.name.empty() ? "base" : layer.name},
                                {"digest", layer.blob.digest.str()},
                                {"size", layer.blob.size}});
  }
  return result;
}

void report_finished(const AssembledImage& built, const Stopwatch& stopwatch) {
  const std::vector<Layer>& layers = built.stored.image.layers;
  uint64_t size = 0;
  for (const Layer& layer : layers) size += layer.blob.size;
  progress("Finished", fmt::format("{} in {} layers, {} reused ({})", human_size(size),
                                   layers.size(), built.reused_layers, stopwatch.elapsed()));
}

/// `images` is where the image went.
void report_verification(const std::optional<Verification>& verification, bool has_cuda,
                         const Strings& images) {
  if (verification && verification->outcome == Exit::done)
    return progress("Verified", verification->meaning());
  if (!has_cuda) return progress("Note", "not verified: the image has no CUDA");
  const std::string_view reason = verification ? verification->meaning() : "--verify is off";
  if (images.empty()) {
    report_error(Error(fmt::format("{}, so it was not written or tagged", reason),
                       "to skip the test, build with --verify off"));
  } else {
    progress("Note", fmt::format("not verified: {}. On a GPU host, run: cudaimg verify {}", reason,
                                 shell_word(images.back())));
  }
}

/// Whether only a pass will do. Throws if there can be none.
bool requires_pass(const Arguments& arguments) {
  const bool remote = arguments.remote.is_set();
  if (arguments.verify == VerifyMode::off && (remote || !arguments.junit.empty()))
    throw InvalidInput("--verify off excludes --launcher, --on and --junit");
  if (arguments.verify == VerifyMode::required && !remote && !HostDriver::find())
    throw Error("verification is required, and this host has no NVIDIA GPU", {}, Exit::no_gpu);
  return remote || arguments.verify == VerifyMode::required;
}

/// Shows a verification that matters, and returns the build's exit status.
Exit judge(const std::optional<Verification>& verification, bool required) {
  if (!verification || (!required && verification->outcome == Exit::no_gpu)) return Exit::done;
  std::cerr << format_table(*verification);
  return verification->outcome;
}

BuildOptions build_options(const Arguments& arguments, const Destinations& destinations) {
  BuildOptions options{arguments.compression, arguments.secrets, {arguments.digest_file}};
  if (!arguments.junit.empty()) options.outputs.emplace_back(arguments.junit);
  if (const auto* file =
          destinations.local ? std::get_if<FileReference>(&*destinations.local) : nullptr)
    options.outputs.push_back(file->file);
  return options;
}

}  // namespace

int build_command(const Arguments& arguments, Workspace& workspace) {
  const Stopwatch stopwatch;
  const Spec spec = load_spec(arguments.spec);
  const Destinations destinations = Destinations::of(arguments, spec.name);
  const std::vector<ImageName> cache_from = registry_names(arguments.cache_from);
  Push push(destinations.pushed, workspace);
  const bool pushing = !destinations.pushed.empty();
  const bool required = requires_pass(arguments);
  const Verifier verifier(arguments, pushing, workspace);

  const Lock lock = lock_spec(spec, arguments.lock, workspace);
  if (verifier.is_remote() && !lock.cuda())
    throw InvalidInput("the image has no CUDA to verify", "add `cuda:` to the spec");
  RegistryExchange exchange(lock.layers, push, cache_from, arguments.compression, workspace);
  const BuildOptions options = build_options(arguments, destinations);
  const AssembledImage built = assemble(spec, lock, options, exchange, workspace);
  if (!arguments.lock.locked) record_layers(spec, lock, records_of(built.built));
  report_findings(built.findings, spec.file);
  if (has_error(built.findings)) {
    report_error(Error("the image is faulty, so it was not written or tagged"));
    if (arguments.json) print_json(to_json(built, {}, std::nullopt, workspace));
    return static_cast<int>(Exit::faulty_image);
  }

  const auto upload = [&] {
    upload_image(push, built.stored, {exchange.describe_layers(built.built)}, workspace.cache());
  };
  // Another host pulls the image by its digest, before any tag has moved.
  std::optional<ImageReference> uploaded;
  if (pushing && verifier.is_remote()) {
    upload();
    uploaded = destinations.pushed.front();
    progress("Uploaded", destinations.pushed.front().place() + "@" + built.stored.digest().str());
  }
  std::optional<Verification> verification;
  if (required || (arguments.verify == VerifyMode::automatic && lock.cuda()))
    verification = verifier.run(built.stored, uploaded);
  const Exit exit = judge(verification, required);

  // An image that this host could not test is written, so that another can. No tag moves to it.
  Strings images;
  if (destinations.local && exit != Exit::faulty_image) {
    write_image(*destinations.local, built.stored, workspace);
    images.push_back(to_string(*destinations.local));
    progress("Wrote", images.back());
  }
  const bool tagging = pushing && exit == Exit::done;
  if (tagging && !uploaded) upload();
  if (verification && (tagging || uploaded))
    verifier.attest(*verification, built.stored, push.repositories());
  if (tagging) {
    push.tag(built.stored);
    for (const ImageName& name : destinations.pushed) images.push_back(name.str());
  }
  if (!images.empty()) {
    write_digest_file(arguments, built.stored);
    report_finished(built, stopwatch);
  }
  report_verification(verification, lock.cuda().has_value(), images);

  if (arguments.json) {
    print_json(to_json(built, images, verification, workspace));
  } else if (!images.empty()) {
    std::cout << built.stored.digest().str() << '\n';
  }
  return static_cast<int>(exit);
}

}  // namespace cudaimg
