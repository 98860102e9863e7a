#pragma once

#include "lock/lock.h"
#include "os/solver.h"
#include "python/wheel_source.h"
#include "spec/spec.h"

namespace cudaimg {

/// The OS packages with which to compile: a g++ that the nvcc of `cuda` accepts, build tools, and
/// with `python` its headers.
OsSolver::Wanted compiler_packages(const OsSolver& solver, const std::optional<Version>& cuda,
                                   bool python, const Location& where);

/// Yields the solver for the image's system, which reads its archive; null without dpkg and rpm.
using GetSolver = std::function<const OsSolver*()>;

/// Gives `lock` the stage that its packages and the spec call for. What `previous` has stays where
/// it fits.
void choose_stage(const Spec& spec, const Lock& previous, bool with_git, const GetSolver& solver,
                  const WheelSource& source, Lock& lock);
/// Gives `lock` an nvcc that its wheels lack. It is `needed` if something is known to call it.
void choose_nvcc(const Spec& spec, const Lock& previous, bool needed, Lock& lock,
                 Workspace& workspace);

}  // namespace cudaimg
