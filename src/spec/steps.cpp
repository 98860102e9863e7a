#include "spec/steps.h"

#include <fmt/core.h>

#include "spec/document.h"
#include "spec/patterns.h"

namespace cudaimg {
namespace {

FileCopy::Download read_download(const Value& url, const std::optional<Value>& sha256) {
  FileCopy::Download download{
      url.matching(R"(https?://\S+)", "an http or https URL", "for a local file, use `from`"), {}};
  if (sha256) download.sha256 = sha256->sha256("leave it out, and `cudaimg lock` records it");
  return download;
}

FileCopy read_file_copy(const Value& value, const fs::path& directory) {
  const std::string example = "write {from: ./src, to: /app} or {url: ..., to: /opt/data}";
  if (!value.is_map()) value.fail("each item of `files` must be a map", example);
  const Fields fields(value, {"from", "url", "sha256", "to", "unpack", "exclude", "mode", "owner"});
  const auto from = fields["from"];
  const auto url = fields["url"];
  const auto to = fields["to"];
  if (from.has_value() == url.has_value() || !to)
    value.fail("a file needs `to`, and either `from` or `url`", example);
  if (from && fields["sha256"]) fields["sha256"]->fail("`sha256` goes with `url`");

  FileCopy copy{.from = {},
                .to = to->absolute_path(),
                .into = to->text().ends_with('/'),
                .unpack = fields.flag("unpack"),
                .exclude = fields.texts("exclude"),
                .where = value.where()};
  if (url) {
    copy.from = read_download(*url, fields["sha256"]);
  } else {
    const fs::path path = read_local_path(*from, directory).value;
    if (copy.unpack && fs::is_directory(path))
      fields["unpack"]->fail("a directory cannot be unpacked");
    copy.from = path;
  }
  if (const auto mode = fields["mode"]) {
    const std::string digits =
        mode->matching("(0o?)?[0-7]{3,4}", "a mode", "write it in octal, as in 755");
    copy.mode = std::stoul(replace_all(digits, "o", ""), nullptr, 8);
  }
  if (const auto owner = fields["owner"]) copy.owner = read_user(*owner);
  return copy;
}

Step read_step(const Value& value) {
  if (!value.is_map()) return {value.located_text()};
  for (const Value::Member& member : value.members()) {
    if (member.name.find(' ') != std::string::npos)
      value.fail("YAML reads this command as a map", "quote a command that holds `: `");
  }
  const Fields fields(value, {"command", "network", "secrets"});
  if (!fields["command"]) value.fail("a step needs a `command`");
  Step step{fields["command"]->located_text(), fields.flag("network")};
  for (const Value& secret : fields.list("secrets")) {
    step.secrets.push_back(
        secret.matching(kSecretPattern, "a secret's name", "name it like a variable"));
  }
  return step;
}

}  // namespace

std::vector<FileCopy> read_files(const Fields& fields, const fs::path& directory) {
  std::vector<FileCopy> copies;
  for (const Value& item : fields.items("files")) copies.push_back(read_file_copy(item, directory));
  return copies;
}

std::vector<Step> read_steps(const Fields& fields) {
  std::vector<Step> steps;
  for (const Value& item : fields.items("run")) steps.push_back(read_step(item));
  return steps;
}

std::vector<Located<std::string>> read_packages(const Fields& fields) {
  std::vector<Located<std::string>> packages;
  for (const Value& item : fields.list("packages")) {
    packages.push_back(
        {item.matching(kPackagePattern, "a package", "write NAME or NAME=VERSION"), item.where()});
  }
  return packages;
}

BuildRequest read_build(const Value& value, const fs::path& directory) {
  const Fields fields(value, {"packages", "env", "source", "exclude", "files", "run", "keep"});
  BuildRequest build{.packages = read_packages(fields),
                     .env = {},
                     .files = read_files(fields, directory),
                     .run = read_steps(fields),
                     .keep = {}};
  if (const auto env = fields["env"]) build.env = read_variables(*env);
  if (const auto source = fields["source"]) {
    build.files.insert(build.files.begin(), {.from = read_local_path(*source, directory).value,
                                             .to = BuildRequest::kDirectory,
                                             .into = true,
                                             .exclude = fields.texts("exclude"),
                                             .where = source->where()});
  }
  for (const Value::Member& member :
       fields["keep"] ? fields["keep"]->members() : std::vector<Value::Member>()) {
    if (member.value.is_null())
      member.key.fail("`keep` needs the path that this gets in the image");
    const fs::path from = (fs::path(BuildRequest::kDirectory) / member.name).lexically_normal();
    const bool into = member.value.text().ends_with('/') && from.has_filename();
    build.keep.push_back({{from, member.key.where()},
                          into ? fs::path(member.value.absolute_path()) / from.filename()
                               : fs::path(member.value.absolute_path())});
  }
  if (build.keep.empty() != build.run.empty() || (build.run.empty() && !build.files.empty())) {
    value.fail("`build` needs both `run` and `keep`", "only what `keep` names reaches the image");
  }
  return build;
}

Variables read_variables(const Value& value) {
  return value.pairs(R"([^=\s]+)", "a variable's name");
}

Located<std::string> read_user(const Value& value) {
  return {value.matching(kUserPattern, "a user", "write USER or USER:GROUP"), value.where()};
}

Located<fs::path> read_local_path(const Value& value, const fs::path& directory) {
  const fs::path path = directory / value.text();
  if (!fs::exists(path)) {
    value.fail(fmt::format("there is no `{}`", value.text()),
               "a path is relative to the spec, and takes no wildcards");
  }
  const fs::path normal = path.lexically_normal();
  return {normal.has_filename() ? normal : normal.parent_path(), value.where()};
}

}  // namespace cudaimg
