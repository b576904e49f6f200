#pragma once

#include <string_view>

#include "base/files.hpp"
#include "measure/sampler/connection.hpp"

namespace jobwatt::measure {

/// A Unix socket's name that this user's processes on a node can all derive. It is abstract, so
/// nothing is left behind, unless a folder is given.
class SocketName {
 public:
  SocketName(std::string_view purpose, const fs::path& folder);

  /// With neither, another user has the name, or `problem` says why no socket can be made.
  struct Election {
    SamplerConnection winner;  ///< If there was one already.
    Descriptor listener;       ///< If this process has won.
    int problem = 0;
  };

  Election elect() const;
  /// Closed, with errno, if nobody listens there.
  SamplerConnection connect() const;
  /// Empty, with errno, if the name is taken.
  Descriptor listen() const;
  /// Removes the socket from its folder, if it has one.
  void clear() const;

 private:
  fs::path path_;
};

/// The next connection that is waiting from this user; closed if there is none.
SamplerConnection accept_own(const Descriptor& listener);

}  // namespace jobwatt::measure
