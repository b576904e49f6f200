#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "views/control/control.hpp"
#include "views/live/views.hpp"

// The bodies of docs/reference/http.md, both ways.

namespace jobwatt::views::live {

struct Grid {
  int rows = 0;
  int columns = 0;
};

struct ServerView {
  std::string version;
  std::optional<Grid> grid;
};

struct RunList {
  std::vector<RunEntry> runs;
  std::size_t loading = 0;  ///< How many more are still being read.
};

struct NodeList {
  std::vector<NodeView> nodes;
};

struct RankList {
  std::vector<RankView> ranks;
};

struct KeyList {
  std::vector<Key> keys;
};

struct Refusal {
  std::string error;
};

struct ControlRequest {
  std::string command;
  std::optional<double> timeout_s;
};

/// The answer to a node that forwards.
struct Receipt {
  std::uint64_t length = 0;
  /// Lines of the run's request file, and where they end in it.
  std::string requests;
  std::uint64_t requests_end = 0;
};

template <class Body>
std::string to_json_text(Body body);

/// A key that is absent keeps its default. Throws UsageError.
template <class Body>
Body from_json_text(std::string_view text);

/// Of Level, Measure, Reach and Combination.
template <class Enum>
std::string_view name_of(Enum value);
/// Throws UsageError that names `what` and its choices.
template <class Enum>
Enum named(std::string_view name, std::string_view what);

}  // namespace jobwatt::views::live
