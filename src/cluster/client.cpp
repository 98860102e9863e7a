#include "cluster/client.h"

#include <fmt/core.h>

namespace cudaimg {

Client::Client(const std::string& name, Strings options)
    : name_(name), command_(std::move(options)) {
  const auto program = find_program(name);
  if (!program) {
    throw InvalidInput(fmt::format("`{}` is not on PATH", name),
                       "run this on a host that can submit jobs to the cluster");
  }
  command_.insert(command_.begin(), *program);
}

std::string Client::operator()(const Strings& arguments, const std::string& input) const {
  Command command{command_, input};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  const CommandResult result = run_command(command);
  if (result.status == 0) return result.out;
  throw Error(fmt::format("`{}` exited with status {}:{}", name_, result.status,
                          last_lines(result.err, 5)));
}

}  // namespace cudaimg
