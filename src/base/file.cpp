#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "base/boot.h"
#include "base/handle.h"
#include "base/limits.h"
#include "base/tasks.h"
#include "base/text.h"

namespace cudaimg {
namespace {

/// Temporary names start with this wherever a process id means the same process.
const std::string& own_prefix() {
  static const std::string prefix = [] {
    struct stat status {};
    stat("/proc/self/ns/pid", &status);
    return fmt::format(".tmp-{:08x}-", boot_number() ^ static_cast<uint32_t>(status.st_ino));
  }();
  return prefix;
}

}  // namespace

void remove_tree(const fs::path& path) noexcept {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error || !fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator it(path, error), end; it != end; it.increment(error)) {
    remove_tree(it->path());
  }
  fs::remove(path, error);
}

File::File(int fd, std::string name) : fd_(fd), name_(std::move(name)) {
  if (fd_ < 0) throw_errno("open", name_);
}

File& File::operator=(File&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

File File::open(const fs::path& path) {
  return {::open(path.c_str(), O_RDONLY | O_CLOEXEC), path};
}

File File::create(const fs::path& path, unsigned mode) {
  return {::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode), path};
}

File File::in_memory(Bytes content) {
  File file(memfd_create("cudaimg", MFD_CLOEXEC), "a file in memory");
  file.write(content);
  file.rewind();
  return file;
}

uint64_t File::size() const {
  struct stat status {};
  if (fstat(fd_, &status) != 0) throw_errno("examine", name_);
  return static_cast<uint64_t>(status.st_size);
}

void File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd_, bytes.data(), bytes.size()));
    if (count < 0) throw_errno("write", name_);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void File::read_at(uint64_t offset, char* buffer, size_t size) const {
  throw_if_cancelled();
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(fd_, buffer + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) throw_errno("read", name_);
    if (count == 0) throw Error(fmt::format("`{}` ends too early", name_));
    done += static_cast<size_t>(count);
  }
}

std::string File::read_at(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  read_at(offset, bytes.data(), size);
  return bytes;
}

void File::stream(uint64_t offset, uint64_t size, const Sink& sink) const {
  std::string buffer(std::min<uint64_t>(size, 256 << 10), '\0');
  for (uint64_t done = 0; done < size;) {
    const size_t count = std::min<uint64_t>(size - done, buffer.size());
    read_at(offset + done, buffer.data(), count);
    sink({buffer.data(), count});
    done += count;
  }
}

void File::rewind() const {
  if (lseek(fd_, 0, SEEK_SET) != 0) throw_errno("rewind", name_);
}

TempPath::TempPath(const fs::path& directory) {
  std::random_device random;
  path_ = directory / fmt::format("{}{}-{:08x}{:08x}", own_prefix(), getpid(), random(), random());
}

bool TempPath::is_name(std::string_view name) {
  return name.starts_with(".tmp-") && !match(name, R"(\.tmp-[0-9a-f]{8}-\d+-[0-9a-f]{16})").empty();
}

void TempPath::remove_abandoned(const fs::path& directory) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unreadable)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(own_prefix())) continue;
    const auto pid = parse_number(cut(name.substr(own_prefix().size()), '-').first);
    if (pid && kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH) remove_tree(entry);
  }
}

TempPath::~TempPath() {
  if (!path_.empty()) remove_tree(path_);
}

std::string read_file(const fs::path& path) {
  return File::open(path).read_all();
}

std::string read_text(const fs::path& path) {
  const File file = File::open(path);
  limit::kTextFile.check(file.size(), fmt::format("`{}`", path.string()));
  std::string bytes = file.read_all();
  // YAML and pip both define a file's encoding by its byte order mark.
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const Handle<void, iconv_close> decoder(iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8"));
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  const bool decoded = iconv(decoder.get(), &in, &in_left, &out, &out_left) == 0;
  text.resize(text.size() - out_left);
  // UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
  if (const Bytes good = cut(text, '\0').first; !decoded || good.size() < text.size()) {
    throw InvalidInput(fmt::format("`{}` is not UTF-8 text, at line {}", path.string(),
                                   std::ranges::count(good, '\n') + 1),
                       "save it as UTF-8");
  }
  return replace_all(replace_all(replace_all(text, "\xef\xbb\xbf", ""), "\r\n", "\n"), "\r", "\n");
}

void write_file(const fs::path& path, Bytes content) {
  write_file(path, content, path.parent_path());
}

void write_file(const fs::path& path, Bytes content, const fs::path& staging) {
  const TempPath temporary(staging);
  File::create(temporary.path()).write(content);
  fs::rename(temporary.path(), path);
}

}  // namespace cudaimg
