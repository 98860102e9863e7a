#pragma once

#include <array>

#include "archive/compressor.h"
#include "base/text.h"
#include "lock/update.h"
#include "run/remote.h"

namespace cudaimg {

enum class VerifyMode { automatic, required, off };

/// The command line. Each command reads the fields that it has options for.
struct Arguments {
  std::string spec;
  std::string image;
  std::string output;
  Strings push;
  Strings cache_from;
  std::string digest_file;
  Strings secrets;
  Compression compression = Compression::gzip;
  LockOptions lock;
  Selection selection;
  std::optional<Platform> platform;  ///< Which image of an index.
  Cluster build_on = Cluster::none;
  std::string job_image;
  std::optional<size_t> task;  ///< Which of the selected variants this task of a job array builds.
  bool gitlab = false;
  VerifyMode verify = VerifyMode::automatic;
  bool offline = false;
  std::string vendor;  ///< The directory of vendored inputs.
  bool check_reproducible = false;
  bool accept_layers = false;
  std::optional<std::string> max_size;
  bool json = false;
  size_t jobs = available_processors();

  ProbeOptions probes;
  RemoteOptions remote;
  std::string junit;
  bool attest = false;
  bool lines = false;  ///< Print the verification for the cudaimg that started this one.

  Strings gpus;
  std::string driver;
  Strings allow;
  std::string import_from;

  std::string format = "text";
  std::array<std::string, 2> compared;
  bool files = false;

  Strings command;
  Strings volumes;
  Strings variables;
  std::string workdir;
};

// Each returns the exit status.
int build_command(const Arguments& arguments, Workspace& workspace);
int lock_command(const Arguments& arguments, Workspace& workspace);
int variants_command(const Arguments& arguments, Workspace& workspace);
int vendor_command(const Arguments& arguments, Workspace& workspace);
int cache_dir_command(const Arguments& arguments, Workspace& workspace);
int cache_info_command(const Arguments& arguments, Workspace& workspace);
int cache_prune_command(const Arguments& arguments, Workspace& workspace);
int graph_command(const Arguments& arguments, Workspace& workspace);
int diff_command(const Arguments& arguments, Workspace& workspace);
int init_command(const Arguments& arguments, Workspace& workspace);
int check_command(const Arguments& arguments, Workspace& workspace);
int doctor_command(const Arguments& arguments, Workspace& workspace);
int push_command(const Arguments& arguments, Workspace& workspace);
int verify_command(const Arguments& arguments, Workspace& workspace);
int run_command_in_image(const Arguments& arguments, Workspace& workspace);

}  // namespace cudaimg
