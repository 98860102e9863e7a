#include "run/verify.h"

#include <fmt/core.h>

#include "base/activity.h"
#include "cuda/verifier.h"
#include "run/container.h"

namespace cudaimg {

Strings ProbeOptions::arguments() const {
  Strings words;
  if (seconds) words = {"--timeout", std::to_string(*seconds)};
  if (quick) words.emplace_back("--quick");
  return words;
}

Strings ProbeOptions::runner() const {
  Strings command = arguments();
  command.insert(command.begin(), {"/" + kVerifier, "--json"});
  return command;
}

Verification verify(const Image& image, const ProbeOptions& options, Workspace& workspace) {
  const auto driver = HostDriver::find();
  if (!driver) return {Exit::no_gpu, {{.name = "driver", .detail = "no NVIDIA driver"}}};
  if (image.platform != Platform::host()) {
    return {Exit::unsuitable_host,
            {{.name = "platform",
              .detail = fmt::format("the image is for {}, and this host is {}",
                                    image.platform.str(), Platform::host().str())}}};
  }
  const Container container(image, driver, workspace);
  if (!container.has(kVerifier)) {
    throw InvalidInput(fmt::format("the image has no /{}", kVerifier),
                       "build it with cudaimg, from a spec that has `cuda:`");
  }
  const Activity verifying("Verifying", "on the GPU");
  const auto [status, output] = container.capture(options.runner());
  return from_lines(output, status, std::nullopt, "runner", Exit::faulty_image);
}

}  // namespace cudaimg
