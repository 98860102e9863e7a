#pragma once

// libsolv's headers, made fit for C++20: one struct has a member called `requires`.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wkeyword-macro"
#endif
#define requires requires_
#pragma GCC diagnostic pop
#include <solv/evr.h>
#include <solv/poolarch.h>
#include <solv/repo.h>
#include <solv/repo_solv.h>
#include <solv/repo_write.h>
#include <solv/solver.h>
#include <solv/solvversion.h>
extern "C" {
#include <solv/pool_parserpmrichdep.h>
#include <solv/repo_deb.h>
#include <solv/repo_repomdxml.h>
#include <solv/repo_rpmmd.h>
}
#undef requires
