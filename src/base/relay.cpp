#include "base/relay.h"

#include <utility>

namespace cudaimg {

void Relay::write(Bytes bytes) {
  constexpr size_t kBufferSize = 256 << 10;
  if (!threaded_) return sink_(bytes);
  while (!bytes.empty()) {
    std::string& current = buffer(filled_);
    current.reserve(kBufferSize);
    const Bytes part = bytes.substr(0, kBufferSize - current.size());
    current += part;
    bytes.remove_prefix(part.size());
    if (current.size() == kBufferSize) hand_over();
  }
}

void Relay::finish() {
  stop();
  if (failure_) std::rethrow_exception(failure_);
  if (threaded_) sink_(std::exchange(buffer(filled_), {}));
}

void Relay::hand_over() {
  if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  std::unique_lock lock(mutex_);
  ++filled_;
  changed_.notify_one();
  changed_.wait(lock, [&] { return filled_ - emptied_ < buffers_.size() || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Relay::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return emptied_ < filled_ || stopping_; });
    if (emptied_ == filled_) return;
    lock.unlock();
    try {
      sink_(buffer(emptied_));
      buffer(emptied_).clear();
      lock.lock();
      ++emptied_;
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
    changed_.notify_one();
  }
}

void Relay::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace cudaimg
