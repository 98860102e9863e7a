#include "build/copy_layers.h"

#include <fmt/core.h>

#include <set>

#include "net/url.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

FileSet list_files(const FileCopy& request, const BuildContext& context) {
  Workspace& workspace = context.workspace;
  if (const auto* download = std::get_if<FileCopy::Download>(&request.from)) {
    const auto pin =
        context.lock.downloads.find(without_credentials(download->url, UrlQuery::hash));
    if (pin == context.lock.downloads.end())
      throw LocatedError(request.where, "the lock lacks this file", "run `cudaimg lock --upgrade`");
    const auto fetch = [blob = pin->second, download, &workspace] {
      return workspace.fetch(blob, {[&] { return download->url; }}, blob.size);
    };
    const std::string name = name_of(url_file_name(download->url));
    return request.unpack
               ? FileSet::archive(pin->second, fetch)
               : FileSet::file(name.empty() ? "download" : name, false, pin->second, fetch);
  }
  const auto& path = std::get<fs::path>(request.from);
  if (request.unpack)
    return FileSet::archive(workspace.cache().identify(path), [path] { return path; });
  const IgnoreRules rules = context.ignored().with(path, request.exclude);
  FileSet files = FileSet::local(path, rules, workspace);
  if (rules.ignores(path) && files.members.empty()) {
    throw LocatedError(
        request.where, fmt::format("`{}` is left out of every copy", path.filename().string()),
        "that holds for what .dockerignore lists, for .git, and for a build's own outputs");
  }
  return files;
}

bool is_directory_copy(const FileCopy& request) {
  const auto* path = std::get_if<fs::path>(&request.from);
  return path != nullptr && fs::is_directory(*path);
}

/// As in a Dockerfile, a number alone is the group too.
Owner find_owner(const Located<std::string>& owner, const Underlay& below) {
  const auto [user, group] = cut(owner.value, ':');
  try {
    return below
        .find(parse_number(user) && group.empty() ? fmt::format("{0}:{0}", user) : owner.value)
        .owner;
  } catch (const InvalidInput& error) {
    throw LocatedError(owner.where, error.what(),
                       "files are copied before the steps run, so give the number");
  }
}

/// What later layers can see of a copy without reading its files.
std::string shape_of(const Copy& copy) {
  if (!is_directory_copy(copy.request()) || copy.request().to == "/" || copy.request().to == "/etc")
    return {};
  std::vector<FileSet::Member> outline = copy.files().members;
  std::erase_if(outline,
                [](const FileSet::Member& member) { return member.entry.type == EntryType::file; });
  return copy.options() + digest_of(outline, [](const Entry&) { return false; }).str();
}

}  // namespace

Copy::Copy(const FileCopy& request, const BuildContext& context)
    : request_(request),
      files_(list_files(request, context)),
      one_file_(!request.unpack && !is_directory_copy(request)) {}

std::string Copy::options() const {
  return fmt::format("{} {} {} {} {}", request_.into,
                     request_.mode ? std::to_string(*request_.mode) : "",
                     request_.owner ? request_.owner->value : "",
                     request_.unpack ? join(request_.exclude, "\n") : "", request_.to);
}

void Copy::place(bool onto_directory, const std::optional<Owner>& owner,
                 const EntrySink& sink) const {
  const std::string to = clean_path(request_.to);
  const bool renamed = one_file_ && !request_.into && !onto_directory;
  // An archive may leave its directories out, and they need the owner too.
  std::set<std::string> made = {"", parent_of(to)};
  const std::function<void(const std::string&)> make = [&](const std::string& path) {
    if (!made.insert(path).second) return;
    make(parent_of(path));
    sink({.path = path,
          .type = EntryType::directory,
          .mode = 0755,
          .owner = owner.value_or(Owner{})},
         {});
  };
  if (!renamed) make(to);
  const IgnoreRules rules =
      IgnoreRules().with("/" + to, request_.unpack ? request_.exclude : Strings());
  files_.under(to).each([&](Entry entry, const Content& content) {
    if (rules.ignores("/" + entry.path)) return;
    if (renamed) entry.path = to;
    if (request_.mode && entry.type == EntryType::file) entry.mode = *request_.mode;
    entry.owner = owner.value_or(Owner{});
    make(parent_of(entry.path));
    if (entry.type == EntryType::directory) made.insert(entry.path);
    sink(entry, content);
  });
}

void add_copy_layers(const BuildContext& context, Underlay& underlay, LayerGraph& graph) {
  for (const FileCopy& request : context.spec.files) {
    const Copy copy(request, context);
    const Underlay below = underlay.near(
        request.owner ? Strings{request.to, "/etc/passwd", "/etc/group"} : Strings{request.to});
    Strings inputs = below.shapes();
    inputs.insert(inputs.end(), {copy.options(), copy.files().digest.str()});
    const auto make = [copy, below, &request, &context] {
      const auto owner =
          request.owner ? std::optional(find_owner(*request.owner, below)) : std::nullopt;
      PlacedLayer layer = below.new_layer(context.workspace.processors().count());
      copy.place(layer.tree().is_directory(request.to), owner,
                 [&](const Entry& entry, const Content& content) { layer.add(entry, content); });
      return BuiltLayer{layer.finish()};
    };
    underlay.add(graph.add(layer_name("files", request.to), inputs, make), {request.to},
                 shape_of(copy));
  }
}

void add_archive(const LayerGraph::Node& archive, PlacedLayer& layer) {
  const BuiltLayer& built = archive.result.get();
  FileSet::archive(built.facts, [&] {
    return built.facts_file();
  }).each([&](const Entry& entry, const Content& content) { layer.add(entry, content); });
}

void add_archive_layer(const std::string& name, const LayerGraph::Node& archive,
                       const Strings& places, const BuildContext& context, Underlay& underlay,
                       LayerGraph& graph) {
  const Underlay below = underlay.near(places);
  Strings inputs = below.shapes();
  inputs.push_back(archive.key.str());
  const auto make = [archive, below, &context] {
    PlacedLayer layer = below.new_layer(context.workspace.processors().count());
    add_archive(archive, layer);
    return BuiltLayer{layer.finish()};
  };
  underlay.add(graph.add(name, inputs, make), places);
}

}  // namespace cudaimg
