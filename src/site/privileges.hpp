#pragma once

#include <sys/types.h>

#include <string>

namespace jobwatt {

struct UserIds {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;
  std::string home;

  /// Throws Error.
  static UserIds of(const std::string& name);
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

/// Gives up root for good. Anyone else stays who they are. Throws Error.
void become_user(const UserIds& user);

}  // namespace jobwatt
