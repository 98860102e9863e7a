#include "cuda/wheels.h"

#include <algorithm>

#include "build/grouping.h"
#include "cuda/compatibility.h"
#include "python/names.h"
#include "support.h"

namespace cudaimg {
namespace {

/// From "name==version".
WheelPins pins_of(const Strings& packages, uint64_t size = 1000) {
  WheelPins pins;
  for (const std::string& package : packages) {
    const Strings parts = split(package, "=");
    pins.emplace(parts[0], WheelPin{parts[1], "", {Digest::of(package), size}});
  }
  return pins;
}

}  // namespace

TEST_CASE("wheels are ranked as installers rank them") {
  const WheelTarget target{{3, 11, 2}, {2, 31}};
  const Strings worst_first = {
      "a-1-py2.py3-none-any.whl",
      "a-1-py3-none-manylinux_2_28_x86_64.whl",
      "a-1-cp38-abi3-manylinux_2_31_x86_64.whl",
      "a-1-cp311-cp311-linux_x86_64.whl",
      "a-1-cp311-cp311-manylinux2014_x86_64.whl",
      "a-1-cp311-cp311-manylinux1_x86_64.manylinux_2_28_x86_64.whl",
      "a-1-2a-cp311-cp311-manylinux_2_28_x86_64.whl",
      "a-1-2b-cp311-cp311-manylinux_2_28_x86_64.whl",
  };
  for (size_t i = 1; i < worst_first.size(); ++i) {
    CAPTURE(worst_first[i]);
    CHECK(rank_wheel(worst_first[i - 1], target).value() <
          rank_wheel(worst_first[i], target).value());
  }
  for (const char* unfit :
       {"a-1.tar.gz", "a-1-py2-none-any.whl", "a-1-cp312-abi3-manylinux1_x86_64.whl",
        "a-1-cp311-cp311-manylinux_2_34_x86_64.whl", "a-1-cp311-cp311-musllinux_1_2_x86_64.whl",
        "a-1-cp311-cp311-manylinux2014_aarch64.whl", "a-1-cp310-cp310-manylinux1_x86_64.whl"}) {
    CAPTURE(unfit);
    CHECK_FALSE(rank_wheel(unfit, target));
  }
}

TEST_CASE("wheels for two CUDA versions are refused") {
  const Strings fine = {"nvidia-cuda-runtime==13.0.96",
                        "nvidia-cudnn-cu13==9.2",
                        "cupy-cuda13x==14",
                        "torch==2.9+cu130",
                        "jax-cuda13-plugin==1",
                        "scikit-cuda==1",
                        "x-cube==1",
                        "dsl-libs-cu12==4",
                        "dsl-libs-cu13==4"};
  CHECK_NOTHROW(check_one_cuda(versions_of(pins_of(fine))));
  for (const char* other : {"cupy-cuda12x==14", "nvidia-nccl-cu12==2", "torchvision==0.2+cu128",
                            "jax-cuda12-pjrt==1", "spconv-cu118==2", "nvidia-cudnn-cu12==9"}) {
    Strings mixed = fine;
    mixed.emplace_back(other);
    check_contains(failure_of([&] { check_one_cuda(versions_of(pins_of(mixed))); }),
                   replace_all(other, "==", " "));
  }
}

TEST_CASE("by default, machine code is made for what both CUDA and cuDNN support") {
  CHECK(target_architectures({}, {12, 8}, Version{9, 10}).front().number == 50);
  CHECK(target_architectures({}, {12, 8}, Version{9, 11}).front().number == 75);
  CHECK(target_architectures({}, {12, 4}, std::nullopt).back().number == 90);
}

TEST_CASE("a large environment stays under 60 layers, and one more package moves one") {
  Strings small;
  Strings large;
  for (int i = 0; i < 400; ++i) (i < 40 ? large : small).push_back("p" + std::to_string(i) + "==1");
  for (const char* library :
       {"cublas",       "cuda-cccl",       "cuda-crt",  "cuda-cupti", "cuda-nvcc", "cuda-nvrtc",
        "cuda-runtime", "cudnn-cu13",      "cufft",     "cufile",     "curand",    "cusolver",
        "cusparse",     "cusparselt-cu13", "nccl-cu13", "npp",        "nvfatbin",  "nvjitlink",
        "nvjpeg",       "nvshmem-cu13",    "nvtx",      "nvvm"}) {
    small.push_back("nvidia-" + std::string(library) + "==1");
  }
  WheelPins pins = pins_of(small);
  pins.merge(pins_of(large, 50'000'000));
  const std::vector<PackageGroup> before = group_wheels(pins, true);
  CHECK(before.size() + 3 < 60);

  pins.merge(pins_of({"one-more==1"}));
  const auto is_new = [&](const PackageGroup& group) {
    return std::ranges::count(before, group.packages, &PackageGroup::packages) == 0;
  };
  CHECK(std::ranges::count_if(group_wheels(pins, true), is_new) == 1);
}

}  // namespace cudaimg
