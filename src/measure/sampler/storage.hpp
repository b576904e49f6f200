#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "recording/events.hpp"

namespace jobwatt::measure {

/// Where a recording is saved if it finds no place in its run.
fs::path rescue_path(const fs::path& recording);

/// The file of a recording. It follows the file when that is moved, and puts it back when it is
/// removed or replaced by an old copy. When it cannot be written, bytes wait in a bounded backlog,
/// and a recording that finds no place in its run is saved in a temporary folder.
/// Any call may block for as long as the file system likes.
class Storage {
 public:
  struct Listener {
    std::function<void(const recording::Notice&)>
        notify;                                  ///< One without a code is not for the report.
    std::function<void(const fs::path&)> moved;  ///< With the new `path()`.
  };

  Storage(fs::path path, Listener listener);

  /// Takes whole frames.
  void append(std::string_view frames);
  void sync();
  /// True if all that was appended is in the run's folder.
  bool close();

  /// Where the recording is; empty if nowhere.
  const fs::path& path() const { return path_; }
  std::uint64_t length() const { return length_; }
  /// The file system's idea of when the file was made.
  std::optional<WallTime> created() const { return created_; }

 private:
  /// What to do if the run's folder has no recording.
  enum class IfRemoved { wait, restore_unless_stashed, restore };

  void keep_in_place(IfRemoved if_removed);
  /// Keeps it in the temporary folder for as long as it could disturb the job in its own.
  void set_aside();
  bool copy_to(const fs::path& path);
  bool copy_to_temporary_folder();
  void rescue(const std::string& problem);
  void use_path(const fs::path& path);
  void write_backlog();
  void report_error(const std::string& problem) const {
    listener_.notify({"storage-failed"_warning, problem});
  }

  fs::path run_path_;  ///< Its place in the run's folder, wherever that has gone.
  fs::path path_;
  fs::path kernel_name_;  ///< What the kernel called the open file at the last look.
  Listener listener_;
  Descriptor file_;
  std::optional<WallTime> created_;
  std::string backlog_;
  std::string failure_;
  std::uint64_t length_ = 0;
  bool is_in_run_ = true;
  bool has_left_run_ = false;  ///< For good, because the run's folder failed it.
  bool has_gaps_ = false;
};

}  // namespace jobwatt::measure
