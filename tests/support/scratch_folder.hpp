#pragma once

#include <string_view>

#include "base/files.hpp"

namespace jobwatt {

/// A temporary folder that is removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

  /// Makes the folders on the way. A file that exists keeps its inode, as one in /sys does.
  fs::path write(const fs::path& relative, std::string_view content) const;

 private:
  fs::path path_;
};

}  // namespace jobwatt
