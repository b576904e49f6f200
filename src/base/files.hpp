#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace jobwatt {

namespace fs = std::filesystem;

/// The first `limit` bytes of a file. On failure there is nothing and errno says why.
std::optional<std::string> read_file(const fs::path& path, std::size_t limit = 1U << 26);

/// The same without blanks around it, for the one-line files of /sys and /proc.
std::optional<std::string> read_trimmed(const fs::path& path);

/// The names in a folder, with numbers in numeric order (card2 before card10). None on failure.
std::vector<std::string> list_folder(const fs::path& folder);

/// Orders names as people do: "n2" before "n10".
bool naturally_before(std::string_view left, std::string_view right);

/// A file that appears whole, at `commit`, or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path, int mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Empty, with errno, if it could not be made.
  const Descriptor& file() const { return file_; }
  // These are false, with errno, on failure.
  bool write(std::string_view bytes) const;
  bool commit();

 private:
  fs::path path_;
  fs::path draft_;
  Descriptor file_;
};

/// The file appears whole or not at all. Throws Error.
void replace_file(const fs::path& path, std::string_view content);

// These checks come before an input costs memory. docs/reference/limits.md lists every limit.

/// Throws the Error that names the file and the limit.
[[noreturn]] void refuse_large_file(const fs::path& path, std::uint64_t limit);

/// Throws Error if the file is larger. One that is absent, or has no size, passes.
void check_file_size(const fs::path& path, std::uint64_t limit);

/// Gives back the text, for a parser. Throws Error, with the reason alone, if it nests too deeply:
/// copying or printing such a value would overflow the stack.
std::string_view shallow_json(std::string_view text);

}  // namespace jobwatt
