#include "run/plugins/privileges.hpp"

#include <endian.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::run {
namespace {

UserIds ids_in(const passwd* entry, const std::string& wanted) {
  if (!entry) throw Error(fmt::format("there is no user {} on this host", wanted));
  UserIds user{entry->pw_uid, entry->pw_gid, {}, entry->pw_name, entry->pw_dir};
  int count = 0;
  // Each call that lacks room says how much it needs.
  while (getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count) < 0 &&
         count > std::ssize(user.groups)) {
    user.groups.resize(count);
  }
  user.groups.resize(count);
  return user;
}

/// If the saved ids are root's, the process can become root again.
bool take_ids(const UserIds& user, uid_t saved_uid, gid_t saved_gid) {
  return setgroups(user.groups.size(), user.groups.data()) == 0 &&
         setresgid(user.gid, user.gid, saved_gid) == 0 &&
         setresuid(user.uid, user.uid, saved_uid) == 0;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
UserIds UserIds::of(const std::string& name) { return ids_in(getpwnam(name.c_str()), name); }

UserIds UserIds::of(uid_t uid) { return ids_in(getpwuid(uid), std::to_string(uid)); }
// NOLINTEND(concurrency-mt-unsafe)

ActingAs::ActingAs(const UserIds& user) {
  if (!take_ids(user, 0, 0)) throw Error(cannot("act as", user.name));
}

ActingAs::~ActingAs() {
  if (setresuid(0, 0, 0) != 0 || setresgid(0, 0, 0) != 0 || setgroups(0, nullptr) != 0) {
    std::abort();
  }
}

void become_user(const UserIds& user) {
  if (geteuid() == user.uid || take_ids(user, user.uid, user.gid)) return;
  throw Error(
      fmt::format("{}; this has to run as root or as that user", cannot("become", user.name)));
}

void restrict_to_user(const fs::path& folder, uid_t user) {
  // The kernel's own form spares every start of jobwatt the loading of libacl.
  constexpr std::uint16_t read = ACL_READ | ACL_EXECUTE;
  const auto entry = [&](std::uint16_t tag, std::uint16_t rights) {
    const auto id = tag == ACL_USER ? user : static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
    return posix_acl_xattr_entry{htole16(tag), htole16(rights), htole32(id)};
  };
  const struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 5> entries;
  } list{{htole32(POSIX_ACL_XATTR_VERSION)},
         {entry(ACL_USER_OBJ, read | ACL_WRITE), entry(ACL_USER, read), entry(ACL_GROUP_OBJ, 0),
          entry(ACL_MASK, read), entry(ACL_OTHER, 0)}};
  if (::setxattr(folder.c_str(), "system.posix_acl_access", &list, sizeof list, 0) != 0) {
    throw Error(cannot("set an ACL on", folder));
  }
}

}  // namespace jobwatt::run
