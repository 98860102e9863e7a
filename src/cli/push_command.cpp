#include "cli/destinations.h"
#include "cli/image_argument.h"
#include "cli/output.h"
#include "transport/transport.h"

namespace cudaimg {

int push_command(const Arguments& arguments, Workspace& workspace) {
  Push push(registry_names(arguments.push), workspace);
  const ImageSet stored =
      read_images(parse_image_argument(arguments.image), workspace, arguments.platform);
  for (const StoredImage& image : stored.images) upload_image(push, image, {}, workspace.cache());
  push.tag(stored);
  write_digest_file(arguments, stored.digest());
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
