#include "build/vendor.h"

#include <fmt/core.h>

#include <algorithm>

#include "build/context.h"
#include "build/source_layers.h"
#include "debian/mirrors.h"
#include "files/file_set.h"
#include "files/git.h"
#include "lock/request.h"
#include "net/url.h"
#include "oci/artifact.h"
#include "oci/layout.h"
#include "os/installer.h"
#include "rpm/rpm_layer.h"
#include "spec/slug.h"

namespace cudaimg {
namespace {

constexpr const char* kArtifactType = "application/vnd.cudaimg.inputs.v1";
constexpr const char* kTitle = "org.opencontainers.image.title";
constexpr const char* kSpecPath = "dev.cudaimg.spec";  ///< From the directory.
constexpr const char* kFileType = "application/octet-stream";

struct Input {
  Blob blob;
  fs::path file;
};
/// By title.
using Inputs = std::map<std::string, Input>;

LayoutReference place_of(const fs::path& directory, const fs::path& spec_file) {
  return {directory, slug("inputs " + spec_file.stem().string())};
}

/// Lists one image's inputs, each with the way in which its build would get it.
class InputList {
 public:
  explicit InputList(const BuildContext& context) : context_(context) {
    const Lock& lock = context.lock;
    if (lock.base_image) add_base();
    for (const OsPins* pins : {&lock.debs, &lock.stage.debs, &lock.tool_debs}) add_packages(*pins);
    for (const WheelPins* pins : {&lock.wheels, &lock.stage.wheels, &lock.tool_wheels})
      add_wheels(*pins);
    for (const FilePins* pins : {&lock.conda, &lock.nvcc}) {
      for (const auto& [name, pin] : *pins) add_download("package " + name, pin.blob, pin.source);
    }
    for (const auto& [name, pin] : lock.sources) add_source(pin);
    for (const FileCopy::Download& file : context.spec.downloads()) {
      add_download("file " + url_file_name(file.url),
                   lock.downloads.at(without_credentials(file.url, UrlQuery::hash)), file.url);
    }
  }

  void fetch_into(Inputs& inputs) const {
    std::mutex mutex;
    parallel_for(wanted_.size(), Workspace::kConnections, [&](size_t i) {
      const auto& [title, obtain] = wanted_[i];
      Input input = with_context(fmt::format("cannot save `{}`", title), obtain);
      const std::lock_guard lock(mutex);
      inputs.emplace(title, std::move(input));
    });
  }

 private:
  /// Builds find these by their hashes. The title only tells a reader what each is.
  void add(const std::string& name, const Blob& blob, const std::function<fs::path()>& fetch) {
    wanted_.emplace_back(fmt::format("{} {}", name, blob.digest.hex().substr(0, 12)), [=] {
      return Input{blob, fetch()};
    });
  }

  Input cached(const Blob& blob) const { return {blob, cache_.blobs().path(blob.digest)}; }

  void add_download(const std::string& name, const Blob& blob, const std::string& url) {
    add(name, blob, [=, this] { return workspace_.fetch(blob, {[&] { return url; }}, blob.size); });
  }

  void add_base() {
    const StoredImage base = read_base(context_.spec, context_.lock.base_image, workspace_);
    wanted_.emplace_back(vendored_title(context_.spec),
                         [=, this] { return cached(cache_.blobs().add(base.manifest)); });
    add("base config", Blob::of(base.config),
        [=, this] { return cached(cache_.blobs().add(base.config)).file; });
    for (const Layer& layer : base.image.layers)
      add("base layer", layer.blob, [=] { return layer.file(); });
  }

  void add_packages(const OsPins& pins) {
    bool from_installer = false;
    for (const auto& item : pins.packages) {
      if (item.second.archive == CudaInstaller::kArchive) {
        from_installer = true;
        continue;
      }
      add(fmt::format("{} {} {}", pins.kind(), item.first, item.second.version), item.second.blob,
          [&item, &pins, this] {
            return pins.format == PackageFormat::deb ? fetch_deb(item.first, pins, workspace_)
                                                     : fetch_rpm(item.first, pins, workspace_);
          });
    }
    if (!from_installer || !context_.spec.installer) return;
    const CudaInstaller& installer = *context_.spec.installer;
    wanted_.emplace_back(vendored_title(installer, cache_), [&installer, this] {
      const fs::path file = fetch_installer(installer, workspace_);
      return Input{{installer_digest(installer, cache_), fs::file_size(file)}, file};
    });
  }

  void add_python(const std::string& kind, const std::string& name, const FilePin& pin) {
    add(fmt::format("{} {} {}", kind, name, pin.version), pin.blob,
        [=, this] { return context_.wheels.fetch(name, pin); });
  }

  void add_wheels(const WheelPins& pins) {
    for (const auto& [name, pin] : pins) add_python("wheel", name, pin);
  }

  void add_source(const SourcePin& pin) {
    add_wheels(pin.build_wheels);
    const SourceLocation location = location_of(pin, context_);
    if (location.kind == SourceLocation::Kind::archive)
      add_python("sdist", pin.metadata.name, {pin.metadata.version, location.address, *pin.blob});
    if (location.kind != SourceLocation::Kind::git) return;
    wanted_.emplace_back(vendored_title(pin.commit, pin.tag), [location, &pin, this] {
      const GitCheckout checkout = check_out(location.address, pin.commit, pin.tag, workspace_);
      return cached(
          store_as_tar(FileSet::directory(checkout.directory, {}, workspace_).each, cache_));
    });
  }

  const BuildContext& context_;
  Workspace& workspace_ = context_.workspace;
  const Cache& cache_ = workspace_.cache();
  std::vector<std::pair<std::string, std::function<Input()>>> wanted_;
};

/// Two specs can have one name, and the second must not take the place of the first's inputs.
void check_not_taken(const LayoutReference& place, const fs::path& spec_file) {
  fs::path owner;
  try {
    owner = annotation(Json::parse(read_layout(place).manifest), kSpecPath);
  } catch (const Error&) {
    return;  // Nothing has that tag.
  }
  owner = fs::canonical(place.directory) / owner;
  if (!fs::is_regular_file(owner) || fs::equivalent(owner, spec_file)) return;
  throw InvalidInput(fmt::format("`{}` holds the inputs of `{}` under the same name",
                                 place.directory.string(), fs::canonical(owner).string()),
                     "name another directory");
}

StoredImage as_artifact(const Inputs& inputs, const fs::path& spec_path) {
  StoredImage artifact{.image = {}, .manifest = {}, .config = std::string(kEmptyConfig)};
  Json parts = Json::array();
  for (const auto& [title, input] : inputs) {
    parts.push_back(to_descriptor(kFileType, input.blob));
    parts.back()["annotations"][kTitle] = title;
    artifact.image.layers.push_back(
        {input.blob, input.blob.digest, title, kFileType, {[file = input.file](const Blob&) {
           return file;
         }}});
  }
  Json manifest = artifact_manifest(kArtifactType, parts);
  manifest["annotations"][kSpecPath] = spec_path.string();
  artifact.manifest = manifest.dump(1, ' ', false, Json::error_handler_t::replace);
  return artifact;
}

}  // namespace

void check_vendor_directory(const fs::path& directory) {
  try {
    check_layout_writable({directory, {}});
  } catch (const InvalidInput& error) {
    throw InvalidInput(error.what(), "name a new or empty directory");
  }
}

Vendored vendor_inputs(const Variants& variants, const LockFile& locks, const fs::path& directory,
                       Workspace& workspace) {
  const fs::path& spec_file = variants.at(0).specs.at(0).file;
  const LayoutReference place = place_of(directory, spec_file);
  check_not_taken(place, spec_file);
  Inputs inputs;
  for (const Variant& variant : variants) {
    for (const Spec& spec : variant.specs) {
      const BuildOptions options;
      LayerGraph graph(options.compression, workspace.cache());
      const BuildContext context(spec, locks.at(spec.label), options, graph, workspace);
      InputList(context).fetch_into(inputs);
    }
  }
  write_layout(place, as_artifact(inputs, fs::relative(spec_file, fs::absolute(directory))));
  return read_vendored(directory, spec_file);
}

Vendored read_vendored(const fs::path& directory, const fs::path& spec_file) {
  return with_context(
      fmt::format("cannot read the inputs of `{}` in `{}`", spec_file.string(), directory.string()),
      [&] {
        const LayoutReference place = place_of(directory, spec_file);
        const Json manifest = Json::parse(read_layout(place).manifest);
        if (artifact_type(manifest) != kArtifactType) {
          throw InvalidInput("they are in a format that this cudaimg does not know",
                             "upgrade cudaimg");
        }
        Vendored vendored{blobs_of(place), {}};
        for (const Json& part : manifest.at("layers"))
          vendored.files.emplace(annotation(part, kTitle), blob_of(part));
        return vendored;
      });
}

}  // namespace cudaimg
