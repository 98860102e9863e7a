#include "cli/variant_build.h"

#include "build/reproducibility.h"
#include "cli/diagnostics.h"
#include "cli/findings_output.h"
#include "cli/output.h"
#include "run/driver.h"
#include "run/own_checks.h"
#include "run/reports.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

using nlohmann::json;

json layers_to_json(const std::vector<Layer>& layers) {
  json list = json::array();
  for (const Layer& layer : layers) {
    list.push_back({{"name", layer.name.empty() ? "base" : layer.name},
                    {"digest", layer.blob.digest.str()},
                    {"size", layer.blob.size}});
  }
  return list;
}

void report_finished(const Spec& spec, const AssembledImage& built, const Stopwatch& stopwatch) {
  const std::vector<Layer>& layers = built.stored.image.layers;
  uint64_t size = 0;
  for (const Layer& layer : layers) size += layer.blob.size;
  const size_t warnings = built.findings.size();
  progress("Finished", fmt::format("{}{} in {} layers, {} reused, {} warning{} ({})",
                                   spec.label.empty() ? "" : spec.label + ": ", human_size(size),
                                   layers.size(), built.reused_layers, warnings,
                                   warnings == 1 ? "" : "s", stopwatch.elapsed()));
}

/// Throws if there can be no pass.
bool requires_pass(const Variant& variant, const Arguments& arguments) {
  const bool remote = arguments.remote.is_set();
  if (arguments.verify == VerifyMode::off && (remote || !arguments.junit.empty()))
    throw InvalidInput("--verify off excludes --launcher, --on and --junit");
  if (arguments.remote.cluster == Cluster::kubernetes) return true;
  if (!remote && arguments.verify != VerifyMode::required) return false;
  if (!remote && !HostDriver::find())
    throw Error("verification is required, and this host has no NVIDIA GPU", {}, Exit::no_gpu);
  for (const Spec& spec : variant.specs) {
    if (spec.platform == Platform::host()) continue;
    throw Error(
        fmt::format("verification is required, and this host is not {}", spec.platform.str()),
        "verify with --on kubernetes, or leave the platform out with --platform",
        Exit::unsuitable_host);
  }
  return true;
}

}  // namespace

VariantBuild::VariantBuild(const Variant& variant, const Arguments& arguments,
                           const std::vector<fs::path>& outputs, Workspace& workspace)
    : variant_(variant),
      arguments_(for_variant(arguments, variant)),
      workspace_(workspace),
      destinations_(Destinations::of(arguments_, variant)),
      cache_from_(registry_names(arguments_.cache_from)),
      options_{arguments_.compression, arguments_.secrets, outputs, !destinations_.local},
      push_(destinations_.pushed, workspace),
      required_(requires_pass(variant, arguments_)),
      verifier_(arguments_, !destinations_.pushed.empty(), workspace) {}

void VariantBuild::order(const LockFile& locks, std::vector<ImageOrder>& orders) {
  exchange_.emplace(recorded_layers(locks), push_, cache_from_, arguments_.compression, workspace_);
  for (const Spec& spec : variant_.specs) {
    const Lock& lock = locks.at(spec.label);
    if (required_ && !lock.cuda())
      throw InvalidInput("the image has no CUDA to verify", "add `cuda:` to the spec");
    orders.push_back({spec, lock, options_, *exchange_});
  }
}

/// Completes and shows an image's findings, and records its layers.
void VariantBuild::review(const Spec& spec, AssembledImage image, LockFile& locks) {
  const Lock& lock = locks.at(spec.label);
  if (!spec.label.empty()) progress("Checking", spec.label);
  const auto add = [&](const Findings& more) {
    image.findings.insert(image.findings.end(), more.begin(), more.end());
  };
  if (!arguments_.accept_layers) add(compare_with_lock(image, lock.layers));
  if (arguments_.check_reproducible)
    add(compare_with_rebuild(image, spec, lock, options_, workspace_));
  built_.push_back(
      {&spec, lock.cuda().has_value(), image, exchange_->describe_layers(image.built)});
  if (!arguments_.lock.locked)
    record_layers(spec, locks, records_of(image.built), arguments_.accept_layers);
  report_findings(image.findings, spec.file);
}

ImageSet VariantBuild::images() const {
  std::vector<StoredImage> members;
  for (const Built& built : built_) members.push_back(built.image.stored);
  return ImageSet(std::move(members));
}

void VariantBuild::upload() {
  for (const Built& built : built_)
    upload_image(push_, built.image.stored, {built.layers}, workspace_.cache());
}

/// Nothing if this build does not test the image.
std::optional<Verification> VariantBuild::test(const Built& built, bool uploaded) const {
  const StoredImage& stored = built.image.stored;
  if (!required_ &&
      (arguments_.verify == VerifyMode::off || built.spec->platform != Platform::host()))
    return std::nullopt;
  if (!built.has_cuda)
    return run_own_checks(stored.image, built.spec->verify, arguments_.probes, workspace_);
  if (!uploaded) return verifier_.run(stored, std::nullopt);
  progress("Uploaded", destinations_.pushed.front().place() + "@" + stored.digest().str());
  return verifier_.run(stored, destinations_.pushed.front());
}

/// Shows the verifications that matter, and returns the build's exit status.
Exit VariantBuild::verify(bool uploaded) {
  Verification all;
  Verification decisive;
  for (Built& built : built_) {
    built.verification = test(built, uploaded);
    if (!built.verification) continue;
    Verification& result = *built.verification;
    if (built_.size() > 1) result.put_under(built.spec->platform.str());
    all.add(result);
    if (required_ || result.outcome != Exit::no_gpu) {
      decisive.add(result);
    } else if (!built.has_cuda) {
      decisive.add({Exit::done, result.probes});
    }
  }
  if (!all.probes.empty()) verifier_.write_report(all, images().digest());
  if (!decisive.probes.empty()) std::cerr << format_table(decisive);
  return decisive.outcome;
}

void VariantBuild::report_verification(const Built& built) const {
  const std::optional<Verification>& verification = built.verification;
  const std::string platform = built_.size() > 1 ? built.spec->platform.str() : "";
  const auto about = [&](std::string_view text) {
    return fmt::format("{}{}", platform.empty() ? "" : platform + ": ", text);
  };
  if (verification && verification->outcome == Exit::done)
    return progress("Verified", about(verification->meaning()));
  if (!built.has_cuda && !(verification && verification->is_conclusive()))
    return progress("Note", about("not verified: the image has no CUDA"));
  std::string_view reason =
      arguments_.verify == VerifyMode::off ? "--verify is off" : "this host has another processor";
  if (verification) reason = verification->meaning();
  if (written_.empty()) {
    report_error(Error(about(fmt::format("{}, so it was not written or tagged", reason)),
                       "to skip the test, build with --verify off"));
  } else {
    progress("Note", about(fmt::format("not verified: {}. On a GPU host, run: cudaimg verify {}{}",
                                       reason, shell_word(written_.back()),
                                       platform.empty() ? "" : " --platform " + platform)));
  }
}

Exit VariantBuild::finish(std::span<const AssembledImage> assembled, LockFile& locks,
                          const Stopwatch& stopwatch) {
  for (size_t i = 0; i < assembled.size(); ++i) {
    review(variant_.specs.at(i), assembled[i], locks);
    if (!has_error(built_.back().image.findings)) continue;
    report_error(Error("the image is faulty, so it was not written or tagged"));
    return Exit::faulty_image;
  }
  const ImageSet set = images();

  // Another host pulls the image by its digest, before any tag has moved.
  const bool pushing = !destinations_.pushed.empty();
  const bool uploaded = pushing && verifier_.is_remote();
  if (uploaded) upload();
  const Exit exit = verify(uploaded);

  // An image that this host could not test is written, so that another can. No tag moves to it.
  if (destinations_.local && exit != Exit::faulty_image) {
    write_image(*destinations_.local, set, workspace_);
    written_.push_back(to_string(*destinations_.local));
    progress("Wrote", written_.back());
  }
  const bool tagging = pushing && exit == Exit::done;
  if (tagging && !uploaded) upload();
  for (const Built& built : built_) {
    if (built.verification && (tagging || uploaded))
      verifier_.attest(*built.verification, built.image.stored, push_.repositories());
  }
  if (tagging) {
    push_.tag(set);
    for (const ImageName& name : destinations_.pushed) written_.push_back(name.str());
  }
  if (!written_.empty()) write_digest_file(arguments_, set.digest());
  for (const Built& built : built_) {
    if (!written_.empty()) report_finished(*built.spec, built.image, stopwatch);
    report_verification(built);
  }
  return exit;
}

json VariantBuild::report() const {
  Verification all;
  Findings findings;
  json platforms = json::array();
  for (const Built& built : built_) {
    const Verification verification = built.verification.value_or(Verification{Exit::no_gpu});
    all.add(verification);
    findings.insert(findings.end(), built.image.findings.begin(), built.image.findings.end());
    platforms.push_back(platform_report(built.image.stored, verification));
  }
  const ImageSet set = images();
  json result = {{"digest", set.digest().str()},
                 {"images", written_},
                 {"platforms", platforms},
                 {"verification", all.status()},
                 {"probes", all.probes},
                 {"layers", layers_to_json(set.layers())},
                 {"findings", findings_to_json(findings)}};
  if (!variant_.name.empty()) result["variant"] = variant_.name;
  return result;
}

}  // namespace cudaimg
