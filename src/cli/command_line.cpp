#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/console.h"
#include "base/embedded.h"
#include "cli/usage.h"

namespace cudaimg {
namespace {

Usage::Option read_option(const CLI::Option& option) {
  const bool positional = option.get_positional();
  Usage::Option read{split(option.get_name(positional, !positional), ","),
                     option.get_description()};
  const std::string type = option.get_type_name();
  if (const Strings listed = match(type, R"(.*\{(.*)\}.*)"); !listed.empty()) {
    read.choices = split(listed[1], ",");
    read.value = join(read.choices, "|");
  } else if (!positional && option.get_items_expected_max() > 0) {
    read.value = cut(type, ':').first;
  }
  return read;
}

/// Shows an option's value, and not its C++ type or the options that it excludes.
struct PlainHelp final : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return " " + read_option(*option).value;
  }
};

/// Leaves out the hidden options.
Usage read_usage(const CLI::App& app) {
  Usage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (!option->get_group().empty()) usage.options.push_back(read_option(*option));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    usage.commands.push_back(read_usage(*command));
  return usage;
}

CLI::Option* add_cluster_option(CLI::App& command, const char* name, Cluster& cluster,
                                const char* description) {
  const auto choose = [&cluster](const std::string& word) {
    cluster = word == "slurm" ? Cluster::slurm : Cluster::kubernetes;
  };
  return command.add_option_function<std::string>(name, choose, description)
      ->check(CLI::IsMember({"slurm", "kubernetes"}));
}

/// For a command that reads a spec.
void define_selection(CLI::App& command, Selection& selection) {
  command.add_option("--variant", selection.variants, "Only these variants of the spec's matrix")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  const auto choose = [&selection](const Strings& names) {
    for (const std::string& name : names) selection.platforms.push_back(Platform::parse(name));
  };
  command.add_option_function<Strings>("--platform", choose, "Only these of the spec's platforms")
      ->type_name("linux/ARCH")
      ->delimiter(',')
      ->allow_extra_args(false);
}

/// Call after the options that it refers to are defined.
void define_cluster_build(CLI::App& build, Arguments& arguments) {
  CLI::Option* on = add_cluster_option(build, "--build-on", arguments.build_on,
                                       "Build the variants as one job array")
                        ->needs("--push")
                        ->excludes("--output", "--on", "--launcher", "--accept-layers");
  build.add_option("--job-image", arguments.job_image, "On Kubernetes, the image that has cudaimg")
      ->type_name("IMAGE")
      ->needs(on);
  build.add_option("--task", arguments.task)->group("");
}

/// The options that `build` and `verify` share.
void define_verification(CLI::App& command, Arguments& arguments) {
  RemoteOptions& remote = arguments.remote;
  const CLI::Range seconds(1, 1'000'000);
  command.add_option("--junit", arguments.junit, "Write the verification here, as a JUnit report")
      ->type_name("FILE");
  command
      .add_option("--timeout", arguments.probes.seconds, "Seconds for each probe (default: 300)")
      ->type_name("SECONDS")
      ->check(seconds);
  CLI::Option* on = add_cluster_option(command, "--on", remote.cluster,
                                       "Verify on a cluster, with sbatch or kubectl");
  command.add_option("--launcher", remote.launcher, "Verify through this, as in 'srun --gpus 1'")
      ->type_name("CMD")
      ->excludes(on);
  command.add_option("--gpu-type", remote.gpu_types, "One job for each of these types")
      ->type_name("TYPE,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(on);
  const auto needs_cluster = [&command](const std::string&) {
    const CLI::Option* build_on = command.get_option_no_throw("--build-on");
    return command.count("--on") > 0 || (build_on != nullptr && !build_on->empty())
               ? ""
               : "requires --on or --build-on";
  };
  for (CLI::Option* option : {
           command
               .add_option("--job-option", remote.jobs.arguments,
                           "An argument for sbatch or kubectl: --job-option=--partition=gpu")
               ->type_name("ARG"),
           command.add_option("--job-patch", remote.jobs.patch, "A patch for each Kubernetes job")
               ->type_name("FILE")
               ->check(CLI::ExistingFile),
           command
               .add_option_function<int>(
                   "--job-timeout",
                   [&](int limit) { remote.jobs.time_limit = std::chrono::seconds(limit); },
                   "Seconds to wait for the jobs (default: 3600)")
               ->type_name("SECONDS")
               ->check(seconds),
       }) {
    option->allow_extra_args(false)->check(needs_cluster);
  }
}

void define_cache(CLI::App& cache, Arguments& arguments, CommandFunction& chosen) {
  cache.require_subcommand(1);
  const auto action = [&](const char* name, const char* description, CommandFunction function) {
    CLI::App* added = cache.add_subcommand(name, description)->fallthrough();
    added->callback([&chosen, function] { chosen = function; });
    added->add_flag("--json", arguments.json, "Print the result as one JSON object");
    return added;
  };
  action("dir", "Print the cache's directory", cache_dir_command);
  action("info", "Show what the cache holds", cache_info_command);
  action("prune", "Remove what has been unused for 30 days", cache_prune_command)
      ->add_option("--max-size", arguments.max_size,
                   "Instead remove the least recently used until the rest fit, as in 20GB")
      ->type_name("SIZE");
}

void define_compression(CLI::App& command, Compression& compression) {
  const auto choose = [&compression](const std::string& name) {
    compression = name == "zstd" ? Compression::zstd : Compression::gzip;
  };
  command
      .add_option_function<std::string>("--compression", choose,
                                        "Of the new layers (default: gzip)")
      ->check(CLI::IsMember({"gzip", "zstd"}));
}

void define_graph(CLI::App& graph, Arguments& arguments) {
  graph.add_option("--format", arguments.format, "How to print it (default: text)")
      ->check(CLI::IsMember({"text", "dot", "mermaid", "svg"}))
      ->excludes("--json");
  define_compression(graph, arguments.compression);
  define_selection(graph, arguments.selection);
  // A build leaves the files that these name out of its copies.
  graph.add_option("--secret", arguments.secrets, "As the build will be given it")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  graph.add_option("--junit", arguments.junit, "As the build will be given it")->type_name("FILE");
  graph.add_option("--digest-file", arguments.digest_file, "As the build will be given it")
      ->type_name("FILE");
}

void define_diff(CLI::App& diff, Arguments& arguments) {
  diff.add_option("OLD", arguments.compared[0], "A lock or an image")->required();
  diff.add_option("NEW", arguments.compared[1], "Another")->required();
  diff.add_flag("--files", arguments.files, "Also compare the files of the layers that differ");
  diff.add_option("--format", arguments.format, "How to print it (default: text)")
      ->check(CLI::IsMember({"text", "markdown"}))
      ->excludes("--json");
}

/// These print a text while the command line is parsed, and need no cache.
void define_documents(CLI::App& app) {
  app.add_subcommand("schema", "Print the spec's JSON Schema")->callback([] {
    std::cout << embedded("help/schema.json");
  });
  app.add_subcommand("man", "Print the man page")->callback([&app] {
    std::cout << man_page(read_usage(app));
  });
  CLI::App* completions = app.add_subcommand("completions", "Print a shell's completion script");
  const CLI::Option* shell = completions->add_option("SHELL")
                                 ->description("The shell")
                                 ->required()
                                 ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  completions->callback([&app, shell] {
    const std::map<std::string, std::string (*)(const Usage&)> scripts = {
        {"bash", bash_completions}, {"zsh", zsh_completions}, {"fish", fish_completions}};
    std::cout << scripts.at(shell->as<std::string>())(read_usage(app));
  });
}

/// Parsing fills in `arguments`, and sets `chosen`.
void define_commands(CLI::App& app, Arguments& arguments, CommandFunction& chosen) {
  const auto command = [&](const char* name, const char* description, CommandFunction function) {
    CLI::App* added = app.add_subcommand(name, description);
    if (function != nullptr) added->callback([&chosen, function] { chosen = function; });
    added->add_option("-j,--jobs", arguments.jobs, "How many processors to use (default: all)")
        ->type_name("N")
        ->check(CLI::Range(1, 1024));
    added->add_flag_callback(
        "-q,--quiet", [] { set_verbosity(Verbosity::quiet); }, "Show no progress");
    return added;
  };
  CLI::App* build = command("build", "Build the image that a spec describes", build_command);
  CLI::App* lock = command("lock", "Resolve a spec and write its lock", lock_command);
  CLI::App* init = command("init", "Write a spec from a project's existing files", init_command);
  CLI::App* check = command("check", "Find an image's faults, without a GPU", check_command);
  CLI::App* doctor = command("doctor", "Show what this host can build and run", doctor_command);
  CLI::App* push = command("push", "Copy an image to a registry", push_command);
  CLI::App* verify = command("verify", "Test an image on the GPU", verify_command);
  CLI::App* run = command("run", "Run a command in an image", run_command_in_image);
  CLI::App* graph = command("graph", "Show the layers, and why each would be built", graph_command);
  CLI::App* diff = command("diff", "Compare two locks or two images", diff_command);
  CLI::App* vendor = command("vendor", "Save every locked input in a directory", vendor_command);
  define_cache(*command("cache", "Show or prune the cache", nullptr), arguments, chosen);

  for (CLI::App* each : {build, lock, graph, vendor}) {
    each->add_option("SPEC", arguments.spec, "The spec, a YAML file")->required();
    each->add_flag("--locked", arguments.lock.locked, "Fail if the lock is missing or stale");
    each->add_flag("--offline", arguments.offline, "Use only the cache and local files");
    each->add_flag_callback(
            "-v,--verbose", [] { set_verbosity(Verbosity::verbose); },
            "Show reused layers, and what steps print")
        ->excludes("--quiet");
  }
  for (CLI::App* each : {check, push, verify, run}) {
    each->add_option("IMAGE", arguments.image, "oci:DIR[:TAG], an archive, or a registry reference")
        ->required();
  }
  for (CLI::App* each : {build, lock, graph, diff, vendor, check, doctor, push, verify}) {
    each->add_flag("--json", arguments.json, "Print the result as one JSON object");
  }
  build
      ->add_option("-o,--output", arguments.output,
                   "oci:DIR[:TAG], oci-archive:FILE, docker-archive:FILE or squashfs:FILE "
                   "(default: oci:NAME.oci, unless pushing)")
      ->type_name("IMAGE");
  build->add_option("--push", arguments.push, "A registry reference to push to; may be repeated")
      ->type_name("REF")
      ->allow_extra_args(false)
      ->excludes("--offline");
  build->add_option("--cache-from", arguments.cache_from, "An earlier image whose layers to reuse")
      ->type_name("REF")
      ->allow_extra_args(false)
      ->excludes("--offline");
  vendor->add_option("DIR", arguments.vendor, "A new directory, or one that `vendor` made")
      ->required();
  build
      ->add_option("--from", arguments.vendor,
                   "Take the inputs from a directory that `vendor` made")
      ->type_name("DIR");
  build->add_flag("--check-reproducible", arguments.check_reproducible,
                  "Build twice, and name the first file that differs");
  build
      ->add_flag("--accept-layers", arguments.accept_layers,
                 "Record layers that differ from the lock's record")
      ->excludes("--locked");
  build->add_option("--secret", arguments.secrets, "A secret, for the steps that list NAME")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  init->add_option("FILE", arguments.import_from,
                   "A requirements.txt, pyproject.toml, environment.yml, cog.yaml or Dockerfile");
  init->add_option("-o,--output", arguments.output, "The spec to write, or - for stdout")
      ->type_name("SPEC");
  check->add_option("--gpus", arguments.gpus, "The GPUs that the image is for")
      ->type_name("GPU,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  check->add_option("--driver", arguments.driver, "The oldest driver that it must run on")
      ->type_name("VERSION");
  check->add_option("--allow", arguments.allow, "Findings to accept, by id")
      ->type_name("ID,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  push->add_option("REF", arguments.push, "One or more registry references")->required();
  for (CLI::App* each : {build, push}) {
    each->add_option("--digest-file", arguments.digest_file, "Write the image's digest here")
        ->type_name("FILE");
  }
  define_compression(*build, arguments.compression);
  build
      ->add_option_function<std::string>(
          "--verify",
          [&](const std::string& mode) {
            if (mode == "required") arguments.verify = VerifyMode::required;
            if (mode == "off") arguments.verify = VerifyMode::off;
          },
          "When to test on the GPU (default: auto, if there is one)")
      ->check(CLI::IsMember({"auto", "required", "off"}));
  for (CLI::App* each : {build, verify}) define_verification(*each, arguments);
  define_graph(*graph, arguments);
  define_diff(*diff, arguments);
  define_selection(*build, arguments.selection);
  define_cluster_build(*build, arguments);
  for (CLI::App* each : {check, push, verify, run}) {
    each->add_option_function<std::string>(
            "--platform",
            [&](const std::string& name) { arguments.platform = Platform::parse(name); },
            each == push || each == verify ? "Only this image of an index"
                                           : "Which image of an index (default: this host's)")
        ->type_name("linux/ARCH");
  }
  CLI::App* variants =
      command("variants", "List the variants of a spec's matrix", variants_command);
  variants->add_option("SPEC", arguments.spec, "The spec, a YAML file")->required();
  variants->add_flag("--json", arguments.json, "Print them as a matrix for GitHub Actions");
  variants->add_flag("--gitlab", arguments.gitlab, "Print them as a template for GitLab CI")
      ->excludes("--json");
  verify->add_flag("--quick", arguments.probes.quick, "Run only the test kernels");
  verify->add_flag("--attest", arguments.attest, "Attach the result to the image in its registry")
      ->excludes("--quick");
  verify->add_flag("--lines", arguments.lines)->group("");
  lock->add_flag("--upgrade", arguments.lock.upgrade, "Move every pin to its newest version")
      ->excludes("--locked");
  lock->add_option("--upgrade-package", arguments.lock.upgrade_packages, "Move this package's pin")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->excludes("--locked");
  run->add_option("-v,--volume", arguments.volumes, "Share a path of the host, as HOST:PATH[:ro]")
      ->type_name("VOLUME")
      ->allow_extra_args(false);
  run->add_option("-e,--env", arguments.variables,
                  "Set a variable, by default to this shell's value")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  run->add_option("-w,--workdir", arguments.workdir, "The directory to start in")->type_name("DIR");
  run->footer("The command follows `--`. Without one, the image's own runs.");
}

}  // namespace

Call read_command_line(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Builds CUDA container images from a YAML spec, without Docker.", "cudaimg");
  app.formatter(std::make_shared<PlainHelp>());
  app.set_version_flag("--version", "cudaimg " CUDAIMG_VERSION);
  app.require_subcommand(1);
  CommandFunction chosen = nullptr;
  define_commands(app, arguments, chosen);
  define_documents(app);

  // What follows `--` is the user's command. The parser would read meaning into it.
  char** const end = argv + argc;
  char** const dashes =
      argc > 1 && argv[1] == std::string("run") ? std::find(argv, end, std::string("--")) : end;
  if (dashes != end) arguments.command.assign(dashes + 1, end);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return {.status = app.exit(request)};
  } catch (const CLI::ParseError& error) {
    if (argc == 1) {
      std::cerr << app.help();
      return {.status = static_cast<int>(Exit::invalid)};
    }
    if (app.get_subcommands().empty()) {
      Strings names;
      for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name());
      throw InvalidInput("unknown command `" + std::string(argv[1]) + "`", suggest(argv[1], names));
    }
    const bool lacks_dashes = app.got_subcommand("run") && dashes == end &&
                              dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    throw InvalidInput(error.what(), lacks_dashes ? "put -- before the command" : "see --help");
  }
  return {chosen};
}

}  // namespace cudaimg
