#pragma once

#include "debian/solve.h"
#include "lock/lock.h"
#include "python/wheel_source.h"
#include "spec/spec.h"

namespace cudaimg {

/// The OS packages with which to compile: a g++ that the nvcc of `cuda` accepts, build tools, and
/// with `python` its headers.
DebianSolver::Wanted compiler_packages(const DebianSolver& solver,
                                       const std::optional<Version>& cuda, bool python,
                                       const Location& where);

/// Yields the solver for the image's system, which reads its archive; null if it has no dpkg.
using GetSolver = std::function<const DebianSolver*()>;

/// Gives `lock` the stage that its packages and the spec call for. What `previous` has stays where
/// it fits.
void choose_stage(const Spec& spec, const Lock& previous, bool with_git, const GetSolver& solver,
                  const WheelSource& source, Lock& lock);
/// Gives `lock` an nvcc that its wheels lack. It is `needed` if something is known to call it.
void choose_nvcc(const Spec& spec, const Lock& previous, bool needed, Lock& lock,
                 Workspace& workspace);

}  // namespace cudaimg
