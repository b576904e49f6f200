#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt::views::live {

inline constexpr std::string_view token_variable = "JOBWATT_TOKEN";
inline constexpr std::string_view forward_token_variable = "JOBWATT_FORWARD_TOKEN";

/// Nothing if it is unset or empty. Throws UsageError if no header could carry it.
std::optional<std::string> token_in(const Environment& environment, std::string_view variable);

/// What a node forwards with: JOBWATT_FORWARD_TOKEN; or one that follows from JOBWATT_TOKEN and
/// does not give it away; or the one that a server of this user's has saved. Throws UsageError.
std::optional<std::string> find_forward_token(const Environment& environment);

/// Where a server that was given no token saves the one for forwarding, so that it outlives a
/// restart and reaches nodes through a shared home folder.
fs::path saved_forward_token_path(const Environment& environment);

enum class Access { none, forwarding, full };

/// The tokens of a server.
class Tokens {
 public:
  /// Takes them from the environment, and makes those that it lacks. Throws UsageError.
  explicit Tokens(const Environment& environment);

  Access access_with(std::string_view token) const;
  /// The full token, unless it was given and so need not be shown.
  std::optional<std::string> made_token() const;

 private:
  std::string full_;
  std::string forwarding_;
  bool is_made_ = false;
};

}  // namespace jobwatt::views::live
