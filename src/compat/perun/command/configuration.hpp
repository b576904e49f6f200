#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "compat/perun/files/tree.hpp"

namespace jobwatt::compat::perun {

/// One of perun's settings.
struct PerunOption {
  enum class Kind {
    text,
    amount,
    factor,
    seconds,
    count,
    rounds,
    patterns,
    metrics,
    prefix,
    choice
  };

  std::string_view section;
  std::string_view key;
  const char* default_value;  ///< Null if it has no value by default.
  Kind kind;
  std::string_view help;  ///< Empty if `monitor` has no flag for it.
  std::string_view choices;
};

std::span<const PerunOption> options();
const PerunOption* find_option(std::string_view key);

/// A value, and where it was given.
struct Choice {
  std::string key;
  std::string value;
  std::string place;
};

/// perun's settings, with perun 0.9.1's defaults.
class Configuration {
 public:
  Configuration() = default;
  /// ~/.config/perun.ini, then `file` or ./.perun.ini, then PERUN_* and then `flags`. Throws Error
  /// for a value that perun would replace with its default.
  Configuration(const std::optional<std::string>& file, const Environment& environment,
                const std::vector<Choice>& flags);

  std::string text(std::string_view key) const;
  double number(std::string_view key) const;
  /// Where the value was given.
  std::string place(std::string_view key) const;

  std::string ini() const;
  /// By "section.key".
  Metadata metadata() const;

 private:
  void read_file(const std::string& path);
  void choose(Choice choice);

  std::map<std::string, Choice, std::less<>> chosen_;
};

}  // namespace jobwatt::compat::perun
