#pragma once

#include <string>
#include <string_view>

namespace jobwatt::views {

/// What follows from a kind of warning, beyond what happened.
struct WarningHelp {
  /// Which of the two texts the warning's own message leaves to be said.
  enum class Adds { remedy, effect, both, nothing };

  std::string_view code;
  std::string_view effect;  ///< On the figures.
  std::string_view remedy;
  Adds adds = Adds::remedy;
};

/// Its texts are empty for a code that only a later release knows.
WarningHelp help_for_warning(std::string_view code);

/// A warning as people see it: its message, what that lacks of effect and remedy, and its code.
std::string explain_warning(std::string_view code, std::string_view message);

}  // namespace jobwatt::views
