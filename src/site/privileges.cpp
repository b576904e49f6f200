#include "site/privileges.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include <fmt/core.h>

#include "base/error.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread

namespace jobwatt {

UserIds UserIds::of(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());
  if (!entry) throw Error(fmt::format(R"(there is no user "{}" here; set gather-user)", name));
  return {entry->pw_uid, entry->pw_gid, name, entry->pw_dir};
}

ActingAs::ActingAs(const UserIds& user) {
  if (setgroups(0, nullptr) == 0 && setresgid(user.gid, user.gid, 0) == 0 &&
      setresuid(user.uid, user.uid, 0) == 0)
    return;
  throw Error(cannot("act as", user.name));
}

ActingAs::~ActingAs() {
  if (setresuid(0, 0, 0) != 0 || setresgid(0, 0, 0) != 0) std::abort();
}

void become_user(const UserIds& user) {
  if (geteuid() == 0 && (initgroups(user.name.c_str(), user.gid) != 0 || setgid(user.gid) != 0 ||
                         setuid(user.uid) != 0)) {
    throw Error(cannot("become", user.name));
  }
  if (geteuid() == user.uid)
    setenv("HOME", user.home.c_str(), 1);  // libpq's password file is there
}

}  // namespace jobwatt

// NOLINTEND(concurrency-mt-unsafe)
