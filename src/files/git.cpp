#include "files/git.h"

#include <fmt/core.h>

#include <array>

#include "archive/root_writer.h"
#include "base/console.h"
#include "base/process.h"
#include "base/progress.h"

namespace cudaimg {
namespace {

class Git {
 public:
  Git(const std::string& url, fs::path directory) : directory_(std::move(directory)) {
    const auto program = find_program("git");
    if (!program) throw Error("git is not on PATH", "install git");
    program_ = *program;
    // A login in the URL serves its host, and stays off the command line and out of the checkout.
    const std::string host = url.substr(0, url.find('/', url.find("://") + 3) + 1);
    const std::array<std::pair<std::string, std::string>, 4> settings = {
        {{"url." + host + ".insteadOf", without_credentials(host)},
         {"core.autocrlf", "false"},
         {"core.hooksPath", "/dev/null"},
         {"core.logAllRefUpdates", "false"}}};
    uint64_t count = parse_number(environment("GIT_CONFIG_COUNT")).value_or(0);
    for (const auto& [key, value] : settings) {
      variables_[fmt::format("GIT_CONFIG_KEY_{}", count)] = key;
      variables_[fmt::format("GIT_CONFIG_VALUE_{}", count++)] = value;
    }
    variables_["GIT_CONFIG_COUNT"] = std::to_string(count);
  }

  std::string run(const Strings& arguments) const {
    // In a git hook, these name the user's own repository, whose tags would then be deleted.
    Strings command = {"/usr/bin/env"};
    for (const char* name : {"DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY",
                             "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE"})
      command.push_back(fmt::format("--unset=GIT_{}", name));
    command.push_back(program_);
    command.insert(command.end(), arguments.begin(), arguments.end());
    const RowsHidden may_ask_for_a_password;
    const CommandResult result = run_command(
        {.arguments = command, .extra_environment = variables_, .directory = directory_});
    if (result.status != 0)
      throw Error(fmt::format("`git {}` failed:{}", arguments[0], last_lines(result.err, 6)));
    return std::string(trim(result.out));
  }

  std::string find_commit(const std::string& revision) const {
    try {
      return first_success(Strings{"origin/" + revision, revision}, [&](const std::string& name) {
        return run({"rev-parse", "--verify", "--end-of-options", name + "^{commit}"});
      });
    } catch (const Error&) {
      run({"fetch", "--quiet", "--", "origin", revision});  // A clone lacks what is on no branch.
      return run({"rev-parse", "FETCH_HEAD^{commit}"});
    }
  }

 private:
  fs::path directory_;
  std::string program_;
  Environment variables_ = {{"GIT_TERMINAL_PROMPT", "0"}};
};

Digest key_of(const std::string& commit, const std::string& tag) {
  return Digest::of_list({"git", commit, tag});
}

}  // namespace

std::string vendored_title(const std::string& commit, const std::string& tag) {
  return std::string(trim(fmt::format("git {} {}", commit, tag)));
}

GitCheckout check_out(const std::string& url, const std::string& revision,
                      const std::optional<std::string>& tag, Workspace& workspace) {
  const Cache& cache = workspace.cache();
  if (const auto known = tag ? cache.find_tree(key_of(revision, *tag)) : std::nullopt)
    return {revision, *tag, *known / "work"};
  if (const auto saved = tag ? workspace.vendored(vendored_title(revision, *tag)) : std::nullopt) {
    const auto unpack = [&](const fs::path& directory) {
      fs::create_directory(directory / "work");
      ArchiveReader tar(workspace.fetch(*saved), ArchiveReader::Format::tar);
      RootWriter(Root(directory / "work")).extract(tar);
    };
    return {revision, *tag, cache.tree(key_of(revision, *tag), unpack) / "work"};
  }
  const std::string address = without_credentials(url);
  return with_context(fmt::format("cannot check out {}", address), [&] {
    if (workspace.http().offline() && !url.starts_with("file:"))
      throw Error("it is not in the cache, and --offline is set");
    progress("Cloning", address);
    const TempPath scratch = cache.scratch();
    fs::create_directory(scratch / "work");
    const Git git(url, scratch / "work");
    git.run({"clone", "--quiet", "--no-checkout", "--filter=blob:none",
             "--template=", "--origin=origin", "--", address, "."});
    const std::string commit = git.find_commit(revision.empty() ? "HEAD" : revision);
    const std::string described = git.run({"describe", "--tags", "--abbrev=0", "--always", commit});
    const std::string nearest = tag.value_or(described == commit ? "" : described);
    const fs::path kept = cache.tree(key_of(commit, nearest), [&](const fs::path& directory) {
      Strings others = split(git.run({"tag", "--list"}), "\n");
      std::erase(others, nearest);
      others.insert(others.begin(), {"tag", "--delete", "--"});
      git.run(others);
      git.run({"checkout", "--quiet", "--detach", commit});
      git.run({"submodule", "update", "--quiet", "--init", "--recursive"});
      fs::rename(scratch / "work", directory / "work");
    });
    return GitCheckout{commit, nearest, kept / "work"};
  });
}

}  // namespace cudaimg
