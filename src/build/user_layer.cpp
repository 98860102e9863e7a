#include "build/user_layer.h"

#include <fmt/core.h>

#include "cuda/home.h"
#include "python/venv.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

Layer build_layer(const BuildContext& context, const Underlay& below) {
  const auto& user = context.spec.user;

  Account account;
  try {
    account = below.find(user ? user->value : context.base.inherited().run.user);
  } catch (const InvalidInput& error) {
    throw LocatedError(user ? user->where : context.spec.base.where, error.what(), error.hint);
  }

  PlacedLayer layer = below.new_layer();
  GeneratedFiles files;
  // Python's getpass, and so torch, fail for a number that has no account.
  if (user && account.name.empty()) {
    const std::string name = fmt::format("user{}", account.owner.uid);
    files.file(layer.tree().resolve("etc/passwd"),
               fmt::format("{0}\n{1}:*:{2}:{3}::/home/{1}:/bin/sh\n",
                           trim(kept_file(below.contents(), "etc/passwd")), name, account.owner.uid,
                           account.owner.gid));
    files.directory("home/" + name, account.owner);
  }
  // Some runtimes refuse a working directory that does not exist. One that the base lacks belongs
  // to the user, unless it is cudaimg's or has been given to someone else.
  if (const auto& workdir = context.spec.workdir;
      workdir && context.base.tree().find(*workdir) == nullptr && *workdir != "/") {
    const std::string path = layer.tree().resolve(*workdir) + "/";
    const Entry* made = layer.tree().find(path);
    const bool ours = (context.lock.python && path.starts_with(kVenv + "/")) ||
                      (context.cuda && path.starts_with(kCudaHome + "/"));
    if (made == nullptr || (!ours && made->type == EntryType::directory && made->owner == Owner{}))
      layer.give(path, account.owner);
  }
  layer.add(files);
  return layer.finish();
}

}  // namespace

void add_user_layer(const BuildContext& context, Underlay& underlay, LayerGraph& graph) {
  const Spec& spec = context.spec;
  if (!spec.user && !spec.workdir) return;
  const Strings places = {"/etc/passwd", "/etc/group", spec.workdir.value_or("/home"), "/home"};
  const Underlay below = underlay.near(places);
  Strings inputs = below.shapes();
  inputs.insert(inputs.end(), {spec.user ? spec.user->value : "", spec.workdir.value_or("")});
  underlay.add(graph.add("user", inputs,
                         [below, &context] { return BuiltLayer{build_layer(context, below)}; }),
               places);
}

}  // namespace cudaimg
