#include "run/verify.h"

#include <fmt/core.h>

#include "cuda/verifier.h"
#include "run/container.h"

namespace cudaimg {

std::string_view Verification::status() const {
  if (outcome == Exit::done) return "passed";
  return outcome == Exit::faulty_image ? "failed" : "not-run";
}

std::string_view Verification::meaning() const {
  switch (outcome) {
    case Exit::done:
      return "the test kernels passed on the GPU";
    case Exit::unsuitable_host:
      return "this host cannot run the image";
    case Exit::no_gpu:
      return "this host has no NVIDIA GPU";
    default:
      return "the image is faulty";
  }
}

Verification verify(const Image& image, Workspace& workspace) {
  const auto driver = HostDriver::find();
  if (!driver) return {Exit::no_gpu, ""};
  const Container container(image, driver, workspace);
  if (!container.has(kVerifier)) {
    throw InvalidInput(fmt::format("the image has no /{}", kVerifier),
                       "build it with cudaimg, from a spec that has `cuda:`");
  }
  const File log = File::in_memory();
  int status = 0;
  try {
    status = container.run({.command = {"/" + kVerifier}, .output = log.fd(), .errors = log.fd()});
  } catch (const CommandNotStarted& error) {
    return {Exit::faulty_image, fmt::format("{}\n", error.what())};
  }
  throw_if_cancelled();
  for (const Exit known : {Exit::done, Exit::faulty_image, Exit::unsuitable_host, Exit::no_gpu}) {
    if (status == static_cast<int>(known)) return {known, log.read_all()};
  }
  return {Exit::faulty_image,
          fmt::format("{}the runner exited with status {}\n", log.read_all(), status)};
}

}  // namespace cudaimg
