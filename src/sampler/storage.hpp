#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace jobwatt {

/// Where a recording is saved if it finds no place in its run.
fs::path rescue_path(const fs::path& recording);

/// The file of a recording, and what to do when it cannot be written: bytes wait in a bounded
/// backlog, and a recording that finds no place in its run is saved in a temporary folder.
/// Any call may block for as long as the file system likes.
class Storage {
 public:
  using Complaint = std::function<void(const std::string&)>;

  Storage(fs::path path, Complaint complain);

  /// Takes whole frames.
  void append(std::string_view frames);
  void sync();
  /// True if all that was appended is in the file that was asked for.
  bool close();

  /// Where the recording is; empty if nowhere.
  const fs::path& path() const { return path_; }
  std::uint64_t length() const { return length_; }
  /// The file system's idea of when the file was made.
  std::optional<WallTime> created() const { return created_; }

 private:
  void write_backlog();
  void restore_if_removed();
  void move_to_temporary_folder(const std::string& problem);

  fs::path path_;
  Complaint complain_;
  Descriptor file_;
  std::optional<WallTime> created_;
  std::string backlog_;
  std::string failure_;
  std::uint64_t length_ = 0;
  bool in_place_ = true;
};

}  // namespace jobwatt
