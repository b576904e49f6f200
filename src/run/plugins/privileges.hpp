#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/files.hpp"

namespace jobwatt::run {

struct UserIds {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string name;
  std::string home;

  // These throw Error.
  static UserIds of(const std::string& name);
  static UserIds of(uid_t uid);
};

/// While it lives, root reaches files as that user and with no more than that user's rights, which
/// is how it gets into a folder that squashes root. For a process with one thread. Throws Error.
class ActingAs {
 public:
  explicit ActingAs(const UserIds& user);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();
};

/// It cannot be undone. Throws Error, unless this process is root or that user already.
void become_user(const UserIds& user);

/// Lets a user read in a folder, and nobody else but its owner, by a POSIX ACL. Throws Error.
void restrict_to_user(const fs::path& folder, uid_t user);

}  // namespace jobwatt::run
