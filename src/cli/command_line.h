#pragma once

#include "cli/commands.h"

namespace cudaimg {

using CommandFunction = int (*)(const Arguments&, Workspace&);

struct Call {
  CommandFunction command = nullptr;
  /// Without a command, the answer has been printed, as for --help, and this is the exit status.
  int status = 0;
};

/// Fills in `arguments`, as far as they could be read. Throws InvalidInput.
Call read_command_line(int argc, char** argv, Arguments& arguments);

}  // namespace cudaimg
