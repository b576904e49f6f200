#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"

namespace jobwatt::site {

class BadRurLine : public Error {
 public:
  using Error::Error;
};

/// One record of Cray RUR, in any of its known spellings. It points into the line.
struct RurLine {
  std::string_view prefix;  ///< The system log's, if there is one.
  std::uint32_t uid = 0;
  std::string_view apid;
  std::string_view jobid;
  std::string_view cmdname;
  std::string_view plugin;  ///< Empty if it is of the early form and of no use to the account.
  std::string_view payload;

  static bool is_meant(std::string_view line);
  static std::optional<RurLine> parse(std::string_view line);

  /// The text of a key's value in the list or the dict form, without its quotes or brackets.
  std::optional<std::string_view> value(std::string_view key) const;
  /// Throws BadRurLine if the value is something else.
  std::optional<double> number(std::string_view key) const;
};

}  // namespace jobwatt::site
