#pragma once

#include "sandbox/sandbox.h"
#include "sandbox/system_calls.h"

namespace cudaimg {

// A plain chroot has no /proc, network or host name of its own. System calls are answered as if it
// had: the loader finds `$ORIGIN`, and nvcc its parts, only through /proc/self/exe.

void watch_stand_ins(const Sandbox& sandbox, CallFilter& filter);

/// Returns false, and gives no answer, where the kernel's own is right.
bool answer_as_stand_in(const Sandbox& sandbox, const WaitingCall& call);

}  // namespace cudaimg
