#pragma once

#include <CLI/CLI.hpp>

#include "cli/usage.h"

namespace cudaimg {

/// Leaves out what --help does. It is inline because CLI11 takes long to compile.
inline Usage read_usage(const CLI::App& app) {
  Usage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    const Strings listed = match(option->get_type_name(), R"(.*\{(.*)\}.*)");
    const bool positional = option->get_positional();
    usage.options.push_back({split(option->get_name(positional, !positional), ","),
                             option->get_description(), option->get_items_expected_max() > 0,
                             listed.empty() ? Strings() : split(listed[1], ",")});
  }
  for (const CLI::App* command : app.get_subcommands({}))
    usage.commands.push_back(read_usage(*command));
  return usage;
}

}  // namespace cudaimg
