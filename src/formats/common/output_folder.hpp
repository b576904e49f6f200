#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace jobwatt::formats {

/// A file that is written piece by piece. Everything throws Error.
class OutputFile {
 public:
  OutputFile(const fs::path& draft, fs::path shown);

  void write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= flush_bytes) flush();
  }
  /// Without this, the end of the file is lost.
  void close();

 private:
  static constexpr std::size_t flush_bytes = 1U << 18;

  void flush();

  Descriptor file_;
  fs::path shown_;
  std::string buffer_;
};

/// Files that appear whole or not at all: they are drafted in a hidden folder until `commit`.
/// That folder goes even if the process is killed. Names may have folders in them, but none leads
/// out. Everything throws Error.
class OutputFolder {
 public:
  explicit OutputFolder(fs::path folder) : folder_(std::move(folder)) {}
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  const fs::path& folder() const { return folder_; }

  /// Where to write a file by other means.
  fs::path draft(const fs::path& name);
  OutputFile open(const fs::path& name) { return {draft(name), folder_ / name}; }
  void write(const fs::path& name, std::string_view content);
  /// A place for temporary files, on the same file system, that is gone afterwards.
  fs::path scratch();

  /// Moves the files into place, and returns where.
  std::vector<fs::path> commit();

 private:
  const fs::path& hidden();

  fs::path folder_;
  fs::path hidden_;
  Descriptor sweeper_;
  std::vector<fs::path> names_;
};

}  // namespace jobwatt::formats
