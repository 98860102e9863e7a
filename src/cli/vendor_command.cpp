#include <set>

#include "base/progress.h"
#include "build/locking.h"
#include "build/vendor.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace cudaimg {

int vendor_command(const Arguments& arguments, Workspace& workspace) {
  const Variants variants = load_variants(arguments.spec);
  check_vendor_directory(arguments.vendor);
  const LockFile locks = lock_spec(variants, arguments.lock, workspace);
  const Vendored saved = vendor_inputs(variants, locks, arguments.vendor, workspace);
  std::set<Digest> files;
  uint64_t size = 0;
  for (const auto& [title, blob] : saved.files)
    size += files.insert(blob.digest).second ? blob.size : 0;
  progress("Saved", fmt::format("{} in {} files. Build with --offline --from {}", human_size(size),
                                files.size(), shell_word(arguments.vendor)));
  if (arguments.json) {
    print_json({{"directory", arguments.vendor},
                {"files", files.size()},
                {"bytes", size},
                {"downloaded_bytes", workspace.http().downloaded_bytes()}});
  }
  return 0;
}

}  // namespace cudaimg
