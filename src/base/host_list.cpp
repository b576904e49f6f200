#include "base/host_list.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t max_hosts = 1'000'000;
constexpr std::size_t max_host_name_bytes = 255;

/// Every stem with every number of "01-03,7". Empty if malformed.
std::vector<std::string> with_numbers(const std::vector<std::string>& stems,
                                      std::string_view ranges) {
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    for (const std::string_view range : split(ranges, ',')) {
      const std::string_view from = range.substr(0, range.find('-'));
      const auto first = parse_integer<unsigned>(from);
      const auto last = parse_integer<unsigned>(range.substr(range.find('-') + 1));
      if (!first || !last || *last < *first || names.size() + (*last - *first) > max_hosts)
        return {};
      if (stem.size() + from.size() > max_host_name_bytes) return {};
      for (std::size_t number = *first; number <= *last; ++number) {
        names.push_back(fmt::format("{}{:0{}}", stem, number, from.size()));
      }
    }
  }
  return names;
}

/// Removes the first pattern from `list` and returns its names, or none if it is malformed.
/// `made` counts the names so far, to bound the work on one list.
std::vector<std::string> take_names(std::string_view& list, std::size_t& made) {
  std::vector<std::string> names{""};
  while (!list.empty() && list.front() != ',') {
    if (list.front() == '[') {
      const auto close = list.find(']');
      if (close == std::string_view::npos) return {};
      names = with_numbers(names, list.substr(1, close - 1));
      made += names.size();
      if (made > 2 * max_hosts) return {};
      list.remove_prefix(close + 1);
      continue;
    }
    const std::string_view literal = list.substr(0, list.find_first_of("[,"));
    for (std::string& name : names) {
      name += literal;
      if (name.size() > max_host_name_bytes) return {};
    }
    list.remove_prefix(literal.size());
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> hosts;
  std::size_t made = 0;
  while (!list.empty()) {
    const std::vector<std::string> names = take_names(list, made);
    if (names.empty() || hosts.size() + names.size() > max_hosts) return {};
    hosts.insert(hosts.end(), names.begin(), names.end());
    if (!list.empty()) list.remove_prefix(1);
  }
  return hosts;
}

std::string name_a_few(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more",
                     join({names.begin(), names.begin() + static_cast<std::ptrdiff_t>(most)}, ", "),
                     names.size() - most);
}

}  // namespace jobwatt
