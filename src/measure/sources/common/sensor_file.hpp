#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// A file of /sys or /proc that is read again and again, each time with one system call.
class SensorFile {
 public:
  /// If that fails the object is false and errno says why; each read then tries again.
  explicit SensorFile(fs::path path);

  explicit operator bool() const { return static_cast<bool>(file_); }
  const fs::path& path() const { return path_; }

  /// Gives up the descriptor where there would be too many. Each read then opens the file anew.
  void release() { file_.close(); }
  /// The same, once half of the descriptors that this process may have are in use.
  void release_if_scarce();

  /// The start of the file. On failure there is nothing and errno says why.
  std::optional<std::string_view> head(std::span<char> buffer) const;
  /// All of a file of short lines. `buffer` grows to fit, and is meant to be used again.
  std::optional<std::string_view> whole(std::string& buffer) const;
  /// Its first word as a count. Anything else is reported to `sample`.
  std::optional<std::int64_t> number(Sample& sample) const;

  /// Reports why `text`, the result of a read just now, does not hold what is `expected`.
  void report(Sample& sample, std::optional<std::string_view> text,
              std::string_view expected) const;

 private:
  ssize_t read_at(std::span<char> buffer, std::size_t offset, Descriptor& spare) const;

  fs::path path_;
  Descriptor file_;
};

/// For discovery: a file that holds one integer.
std::optional<std::int64_t> read_integer(const fs::path& path);

/// The number after the word `key` at the start of a line.
std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key);

/// N of a name that is `prefix`, N, `suffix`.
std::optional<int> number_between(std::string_view name, std::string_view prefix,
                                  std::string_view suffix = "");

/// From "0,28" or "0-3". None if it is malformed.
std::vector<int> parse_cpu_list(std::string_view text);

bool is_present(const fs::path& path);

/// With links followed, or as it is if that fails.
fs::path resolved(const fs::path& path);

}  // namespace jobwatt::measure
