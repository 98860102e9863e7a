#include "build/environment_layer.h"

#include <fmt/core.h>

#include "build/findings.h"
#include "build/wheel_layers.h"
#include "cuda/home.h"
#include "python/venv.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

/// A number that the spec gives as `user` gets an account and a home, if it has none. Python's
/// getpass, and so torch, fail without one.
Owner add_user(const BuildContext& context, const Root& base, GeneratedFiles& files) {
  const auto& user = context.spec.user;
  const std::string passwd = read_or_empty(base, "etc/passwd");
  Account account;
  try {
    account = find_account(user ? user->value : context.base.inherited().run.user, passwd,
                           read_or_empty(base, "etc/group"));
  } catch (const InvalidInput& error) {
    throw LocatedError(user ? user->where : context.spec.base.where, error.what(), error.hint);
  }
  if (user && account.name.empty()) {
    const std::string name = fmt::format("user{}", account.owner.uid);
    files.file(base.resolve("etc/passwd"),
               fmt::format("{0}\n{1}:*:{2}:{3}::/home/{1}:/bin/sh\n", trim(passwd), name,
                           account.owner.uid, account.owner.gid));
    files.directory("home/" + name, account.owner);
  }
  return account.owner;
}

BuiltLayer build_layer(const BuildContext& context,
                       const std::vector<LayerGraph::Node>& wheel_layers) {
  const Root base = context.base.root();
  GeneratedFiles files;
  const Owner user = add_user(context, base, files);
  const std::vector<InstalledFile> installed = installed_files(wheel_layers);
  if (context.lock.python) add_venv(*context.lock.python, context.spec.debian() == nullptr, files);
  if (context.cuda && context.cuda->from_wheels()) {
    add_cuda_home(*context.cuda, installed, LoaderCache(read_or_empty(base, LoaderCache::kPath)),
                  files);
  }
  // Some runtimes refuse a working directory that does not exist. A new one belongs to the user.
  if (const auto& workdir = context.spec.workdir; workdir && !base.has(*workdir)) {
    const std::string path = base.resolve(*workdir);
    const auto is_ours = [&](const std::string& tree) {
      return (path + "/").starts_with(tree + "/");
    };
    if (!(context.lock.python && is_ours(kVenv)) && !(context.cuda && is_ours(kCudaHome))) {
      files.directory(path, user);
    }
  }
  return {context.base.layer_of(files),
          context.workspace.cache().blobs().add(format_warnings(find_collisions(installed)))};
}

}  // namespace

LayerGraph::Node add_environment_layer(const BuildContext& context,
                                       const std::vector<LayerGraph::Node>& wheel_layers,
                                       LayerGraph& graph) {
  const Spec& spec = context.spec;
  Strings inputs = {context.base.identity(), spec.user ? spec.user->value : "",
                    spec.workdir.value_or(""),
                    context.lock.python ? context.lock.python->path : ""};
  for (const LayerGraph::Node& node : wheel_layers) inputs.push_back(node.key.str());
  return graph.add("environment", inputs,
                   [wheel_layers, &context] { return build_layer(context, wheel_layers); });
}

}  // namespace cudaimg
