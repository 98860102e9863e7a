#include "cli/commands.h"

namespace cudaimg {

int check_command(const Arguments& /*arguments*/, Workspace& /*workspace*/) {
  throw InvalidInput("this version of cudaimg does not support `check`");
}

}  // namespace cudaimg
