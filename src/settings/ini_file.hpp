#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace jobwatt {

struct IniEntry {
  std::string section;  ///< As it was written.
  std::string key;      ///< In lower case.
  /// Nothing for a key that stands alone. Continuation lines are joined with line feeds.
  std::optional<std::string> value;
  std::string place;  ///< "rur.conf:12", for messages.

  /// Whatever the letter case.
  bool is_in(std::string_view name) const;
};

/// A file in the dialect of Python's configparser: "key = value" or "key: value", comments on lines
/// of their own, values that go on in lines indented further, [DEFAULT], "%(key)s" and "%%".
struct IniFile {
  std::vector<IniEntry> entries;  ///< In the file's order.

  /// Falls back on [DEFAULT]. Null if neither has the key.
  const IniEntry* find(std::string_view section, std::string_view key) const;
};

/// Throws Error with file, line and cause, also for a key that has two different values.
IniFile read_ini_file(const fs::path& path);

}  // namespace jobwatt
