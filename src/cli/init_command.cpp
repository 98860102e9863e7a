#include "cli/commands.h"

namespace cudaimg {

int init_command(const Arguments& /*arguments*/, Workspace& /*workspace*/) {
  throw InvalidInput("this version of cudaimg does not support `init`");
}

}  // namespace cudaimg
