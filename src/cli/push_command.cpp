#include "cli/destinations.h"
#include "cli/output.h"
#include "transport/transport.h"

namespace cudaimg {

int push_command(const Arguments& arguments, Workspace& workspace) {
  Push push(registry_names(arguments.push), workspace);
  const StoredImage stored = read_image(parse_reference(arguments.image), workspace);
  finish_push(push, stored, {}, workspace.cache());
  write_digest_file(arguments, stored);
  if (arguments.json) {
    print_json({{"digest", stored.digest().str()},
                {"downloaded_bytes", workspace.http().downloaded_bytes()},
                {"uploaded_bytes", workspace.http().uploaded_bytes()}});
  } else {
    std::cout << stored.digest().str() << '\n';
  }
  return 0;
}

}  // namespace cudaimg
