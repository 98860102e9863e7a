#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/bytes.h"

namespace cudaimg {

/// Calls a sink on a thread of its own, so that it works alongside the writer.
class Relay {
 public:
  /// Unless `threaded`, the sink is simply called. A short stream starts no thread either.
  Relay(Sink sink, bool threaded) : sink_(std::move(sink)), threaded_(threaded) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { stop(); }

  /// These throw what the sink threw.
  void write(Bytes bytes);
  /// Returns once the sink has had everything.
  void finish();

 private:
  std::string& buffer(size_t number) { return buffers_[number % buffers_.size()]; }
  void hand_over();
  void work();
  void stop();

  Sink sink_;
  bool threaded_;
  std::array<std::string, 4> buffers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0;
  size_t emptied_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace cudaimg
