#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace jobwatt::formats::paraver {

/// A file without a name, for what does not fit in memory. It lies beside the output, since a
/// cluster's /tmp is often memory. Small amounts never reach the disk. Failures throw Error.
class ScratchFile {
 public:
  explicit ScratchFile(fs::path folder) : folder_(std::move(folder)) {}

  void append(std::string_view bytes);
  std::uint64_t size() const { return stored_ + pending_.size(); }
  /// Fills `into` from `offset` on. Safe on many threads.
  void read(std::uint64_t offset, std::span<char> into) const;

 private:
  void store();

  fs::path folder_;
  Descriptor file_;
  std::uint64_t stored_ = 0;
  std::string pending_;
};

}  // namespace jobwatt::formats::paraver
