#pragma once

#include "base/text.h"
#include "cuda/in_base.h"
#include "cuda/wheels.h"
#include "os/pin.h"
#include "python/pin.h"
#include "store/layer_record.h"

namespace cudaimg {

/// The parts of a spec that decide what is resolved, in a normal form. A lock is stale when they
/// differ from its own.
using Request = std::map<std::string, Strings>;

/// What the throwaway stage has besides the image's packages.
struct StageTools {
  /// What `debs` was solved for.
  Strings wanted;
  OsPins debs;
  WheelPins wheels;
};

/// Every input of an image, by its SHA-256. docs/lock.md describes the file.
struct Lock {
  Request request;
  std::optional<Digest> base_image;
  std::optional<BaseCuda> base_cuda;
  Platform platform;
  Version glibc;
  std::optional<Interpreter> python;
  OsPins debs;  ///< RPMs on a base that has rpm.
  FilePins conda;
  WheelPins wheels;
  SourcePins sources;
  /// From conda-forge, for a CUDA whose wheels lack it. It is in the image only with `cuda.nvcc`.
  FilePins nvcc;
  /// The URLs of `files:`, without logins and with their queries hashed.
  std::map<std::string, Blob> downloads;
  StageTools stage;
  /// What compiles the final layer, and stays out of the image.
  OsPins tool_debs;
  WheelPins tool_wheels;
  /// What the last build made, so that another can find it in a registry.
  LayerRecords layers;

  std::optional<LockedCuda> cuda() const {
    if (!base_cuda) return find_cuda(wheels, conda);
    return LockedCuda{
        base_cuda->version,
        base_cuda->from_packages ? LockedCuda::Origin::packages : LockedCuda::Origin::base,
        base_cuda->cudnn};
  }

  bool python_from_conda() const { return conda.contains("python"); }
  /// NVIDIA's wheels suit any Python, so one is named even where the image has none.
  WheelTarget wheel_target() const {
    return {python ? python->version : Version{3, 12}, glibc, platform};
  }
};

/// A lock for each of a spec's images, by Spec::label.
using LockFile = std::map<std::string, Lock>;

std::string format_lock(const LockFile& locks);

struct DamagedLock : InvalidInput {
  using InvalidInput::InvalidInput;
};

/// Throws DamagedLock, or InvalidInput for a lock in a newer format.
LockFile read_lock(const fs::path& file);

/// What the last builds of all the images made.
LayerRecords recorded_layers(const LockFile& locks);

/// One line for each pin, without its address. The image carries this list.
std::string format_pins(const Lock& lock);

}  // namespace cudaimg
