#pragma once

#include "build/context.h"

namespace cudaimg {

/// `env` with `variables`, each of which may refer to those before it.
Environment with_assigned(Environment env, const Variables& variables);

/// The base's variables, then cudaimg's, then `own`.
Environment image_environment(const BuildContext& context, const Variables& own);

/// The base's configuration, with the spec's over it.
RunConfig make_run_config(const BuildContext& context);

}  // namespace cudaimg
