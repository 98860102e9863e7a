#include "sandbox/virtual_owners.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "archive/owner_mark.h"

namespace cudaimg {

void VirtualOwners::watch(CallFilter& filter) {
  filter.watch({CallKind::chown, CallKind::stat, CallKind::statx, CallKind::setxattr});
  // Flushing a scratch tree to disk is wasted time, and there are no other ids to change to.
  for (const int number :
       {SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_sync_file_range, SYS_setuid, SYS_setgid,
        SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_setgroups})
    filter.skip(number);
}

bool VirtualOwners::answer(const WaitingCall& call) {
  if (call.kind() == CallKind::stat || call.kind() == CallKind::statx) return report_status(call);
  if (call.kind() == CallKind::chown) {
    call.finish(-change_owner(call));
    return true;
  }
  // A program that copies a file's attributes must not copy its owner by that.
  if (call.kind() != CallKind::setxattr || call.text_at(call.payload()) != kOwnerMark) return false;
  call.finish(0);
  return true;
}

void VirtualOwners::assign(const fs::path& path, Owner owner) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  any_given_away_ = true;
  if (owner_of(path, status) != owner)
    set_owner(File(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), path), status, owner);
}

Owner VirtualOwners::owner_of(const fs::path& path, const struct stat& status) const {
  if (!any_given_away_) return {};
  if (const auto found = records_.find({status.st_dev, status.st_ino}); found != records_.end())
    return found->second.owner;
  return S_ISLNK(status.st_mode) ? Owner{} : marked_owner(path).value_or(Owner{});
}

void VirtualOwners::set_owner(File file, const struct stat& status, Owner owner) {
  any_given_away_ = true;
  records_.erase({status.st_dev, status.st_ino});
  if (S_ISLNK(status.st_mode) || !mark_owner(path_of(file), owner))
    records_[{status.st_dev, status.st_ino}] = {owner, std::move(file)};
}

/// Returns the call's errno.
int VirtualOwners::change_owner(const WaitingCall& call) {
  File file = call.open_subject();
  struct stat status {};
  if (file.fd() < 0 || fstat(file.fd(), &status) != 0) return errno;
  const Owner before = owner_of(path_of(file), status);
  Owner owner = before;
  if (const auto uid = static_cast<uint32_t>(call.payload(0)); uid != UINT32_MAX) owner.uid = uid;
  if (const auto gid = static_cast<uint32_t>(call.payload(1)); gid != UINT32_MAX) owner.gid = gid;
  if (owner != before) set_owner(std::move(file), status, owner);
  return 0;
}

bool VirtualOwners::report_status(const WaitingCall& call) const {
  if (!any_given_away_) return false;
  const File file = call.open_subject();
  struct stat status {};
  if (file.fd() < 0 || fstat(file.fd(), &status) != 0) return false;
  const Owner owner = owner_of(path_of(file), status);
  if (owner == Owner{}) return false;
  call.finish_stat(file, owner);
  return true;
}

}  // namespace cudaimg
