#include "build/workshop.h"

#include <ar.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <set>

#include "archive/root_writer.h"
#include "base/embedded.h"
#include "base/progress.h"
#include "build/environment_layer.h"
#include "build/run_config.h"
#include "cuda/compatibility.h"
#include "cuda/home.h"
#include "cuda/toolchain.h"
#include "os/installation.h"

namespace cudaimg {
namespace {

const std::string kSource = BuildRequest::kDirectory;

/// A compiler uses every processor and much memory, so one works at a time.
Slots compilers_at_work(1);

LayerGraph::Node add_tool_packages(const BuildContext& context, LayerGraph& graph) {
  Strings inputs = os_layer_inputs(context.lock.stage.debs);
  inputs.push_back(context.base.identity());
  const auto make = [&context] {
    // This is unpacked at once and never pushed, so it gets the quicker compression.
    return BuiltLayer{
        context.base.install(context.lock.stage.debs, context.base.layers(), Compression::zstd)};
  };
  return graph.add("compilers", inputs, make, LayerGraph::Role::tool);
}

/// Tells which files of a source have been used since it was made. A read moves a file's time of
/// access, and whatever sets that back moves its time of change.
class UseWatch {
 public:
  UseWatch(const FileSet& source, const Root& root) : root_(root) {
    for (const auto& [entry, digest] : source.members) {
      if (entry.type == EntryType::file)
        before_[entry.path] = times_of(root.locate(kSource) / entry.path);
    }
  }

  /// All of them where the file system does not tell.
  Strings used() const {
    const std::string probe = "tmp/.cudaimg-probe";
    RootWriter(root_).add_file(probe, "?");
    const Times unread = times_of(root_.locate(probe));
    read_file(root_.locate(probe));
    const bool told = times_of(root_.locate(probe)) != unread;
    const fs::path directory = root_.locate(kSource);
    Strings paths;
    for (const auto& [path, times] : before_) {
      if (!told || times_of(directory / path) != times) paths.push_back(path);
    }
    return paths;
  }

 private:
  using Times = std::array<long, 3>;
  static Times times_of(const fs::path& file) {
    struct stat status {};
    lstat(file.c_str(), &status);
    return {status.st_atime, status.st_ctime, status.st_ctim.tv_nsec};
  }

  const Root& root_;
  std::map<std::string, Times> before_;
};

/// The results of one recipe on sources with the same names, by the content of the files that were
/// read.
class EarlierResults {
 public:
  EarlierResults(const Strings& recipe, const FileSet& source, const Cache& cache)
      : source_(source),
        cache_(cache),
        key_(Digest::of_list(
            {"files read", layer_revision(), Digest::of_list(recipe).str(),
             digest_of(source.members, [](const Entry&) { return false; }).str()})) {}

  std::optional<Blob> find() const {
    const auto list = source_.members.empty() ? std::nullopt : cache_.record(key_);
    const Strings words =
        list ? split(cache_.record(key_for(split(*list, std::string(1, '\0')))).value_or(""), " ")
             : Strings();
    if (words.size() != 2) return std::nullopt;
    const Blob blob{Digest::parse(words[0]), parse_number(words[1]).value_or(0)};
    return cache_.blobs().has(blob) ? std::optional(blob) : std::nullopt;
  }

  void add(const Strings& read, const Blob& result) const {
    cache_.add_record(key_for(read), fmt::format("{} {}", result.digest.str(), result.size));
    cache_.add_record(key_, join(read, std::string(1, '\0')));
  }

 private:
  Digest key_for(const Strings& read) const {
    const std::set<std::string> paths(read.begin(), read.end());
    return Digest::of_list({key_.str(), digest_of(source_.members, [&](const Entry& entry) {
                                          return paths.contains(entry.path);
                                        }).str()});
  }

  const FileSet& source_;
  const Cache& cache_;
  Digest key_;
};

}  // namespace

void mark_as_outdated(const fs::path& file) {
  if (fs::is_regular_file(file))
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
}

Workshop::Workshop(const BuildContext& context, WheelPins wheels, bool compilers,
                   const std::function<bool(const std::string&)>& relevant, LayerGraph& graph)
    : context_(context), underlay_(context), stub_(compilers && context.cuda) {
  const Lock& lock = context.lock;
  if (compilers) {
    if (!lock.stage.debs.packages.empty()) underlay_.add(add_tool_packages(context, graph), {"/"});
    wheels.insert(lock.stage.wheels.begin(), lock.stage.wheels.end());
  }
  inputs_ = underlay_.keys();
  add_environment(context, wheels, compilers, LayerGraph::Role::tool, underlay_, graph);

  Variables variables;
  if (stub_) {
    const std::string stubs = "/" + kCudaHome + "/lib64/stubs";
    variables = {{"CUDA_HOME", "/" + kCudaHome},
                 {"LIBRARY_PATH", fmt::format("$LIBRARY_PATH:{}:{}", stubs, parent_of(stubs))},
                 {"LD_LIBRARY_PATH", "$LD_LIBRARY_PATH:" + stubs},
                 // Otherwise the names of its temporary files, which vary, end up in the objects.
                 {"NVCC_APPEND_FLAGS", "--objdir-as-tempdir"}};
    const auto gpus =
        target_architectures(context.spec.cuda, context.cuda->version, context.cuda->cudnn);
    for (const auto& variable : architecture_variables(gpus)) variables.emplace_back(variable);
    inputs_.emplace_back(embedded("stage/stub.sh"));
    inputs_.emplace_back(embedded("stage/nvcc.profile"));
    inputs_.push_back(join(context.spec.cuda.libraries, " "));
    for (const auto& [name, pin] : lock.conda) inputs_.push_back(pin.blob.digest.str());
    for (const auto& [name, pin] : lock.nvcc) inputs_.push_back(pin.blob.digest.str());
  }
  variables.insert(variables.end(), context.spec.build.env.begin(), context.spec.build.env.end());
  env_ = image_environment(context, variables);
  inputs_.push_back(Digest::of_list(to_assignments(env_)).str());
  for (const auto& [name, pin] : wheels) {
    if (relevant(name) || (compilers && is_nvidia_library(name)))
      inputs_.push_back(pin.blob.digest.str());
  }
}

void Workshop::add(const LayerGraph::Node& node) {
  underlay_.add(node, {"/"});
  inputs_.push_back(node.key.str());
}

std::unique_ptr<Stage> Workshop::open(const FileSet& source) const {
  auto stage = std::make_unique<Stage>(underlay_.layers(), context_.workspace);
  RootWriter writer(stage->root());
  std::set<std::string> paths;
  for (const FileSet::Member& member : source.members)
    paths.insert(clean_path(kSource + "/" + member.entry.path));
  source.under(kSource).each([&](const Entry& entry, const Content& content) {
    std::string start;
    writer.add(entry, [&](const Sink& sink) {
      content([&](Bytes bytes) {
        if (start.empty()) start = bytes.substr(0, 8);
        sink(bytes);
      });
    });
    const bool from_cython = (entry.path.ends_with(".c") || entry.path.ends_with(".cpp")) &&
                             paths.contains(fs::path(entry.path).replace_extension(".pyx"));
    if (from_cython || start.starts_with(ELFMAG) || start == ARMAG)
      mark_as_outdated(stage->root().locate(entry.path));
  });
  if (stub_) {
    run(*stage, {.title = "making a libcuda to link to",
                 .arguments = {"/bin/sh", "-c", std::string(embedded("stage/stub.sh"))}});
  }
  return stage;
}

void Workshop::run(Stage& stage, Stage::Command command) const {
  const std::string jobs = std::to_string(context_.workspace.processors().count());
  Environment env = env_;
  env.merge(command.env);
  env.merge(Environment{{"MAX_JOBS", jobs}, {"CMAKE_BUILD_PARALLEL_LEVEL", jobs}});
  command.env = env;
  command.workdir = kSource;
  compilers_at_work.run(0, [&] { stage.run(command); });
}

LayerGraph::Node Workshop::add_work(const std::string& name, Strings recipe, const FileSet& source,
                                    const std::function<Blob(Stage&)>& work,
                                    LayerGraph& graph) const {
  recipe.insert(recipe.end(), inputs_.begin(), inputs_.end());
  Strings inputs = recipe;
  inputs.push_back(source.digest.str());
  return graph.add_blob(name, inputs, [workshop = *this, name, recipe, source, work] {
    const EarlierResults earlier(recipe, source, workshop.context_.workspace.cache());
    if (const auto found = earlier.find()) return *found;
    const std::unique_ptr<Stage> stage = workshop.open(source);
    progress("Compiling", name);
    const UseWatch watch(source, stage->root());
    Blob result = work(*stage);
    if (!source.members.empty()) earlier.add(watch.used(), result);
    return result;
  });
}

}  // namespace cudaimg
