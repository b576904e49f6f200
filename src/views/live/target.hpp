#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::views::live {

/// For one part of a path, or a value in a query.
std::string url_encoded(std::string_view text);

/// A URL's path and query, taken apart and decoded.
struct RequestTarget {
  std::vector<std::string> path;
  std::map<std::string, std::string, std::less<>> query;

  explicit RequestTarget(std::string_view text);

  /// Empty if it is absent.
  std::string text(std::string_view parameter) const;
  /// Throws UsageError unless it is absent or in the range.
  std::optional<std::int64_t> number(std::string_view parameter, std::int64_t least,
                                     std::int64_t most) const;
};

}  // namespace jobwatt::views::live
