#pragma once

#include <map>
#include <string>
#include <vector>

#include "recording/marks.hpp"

namespace jobwatt::measure {

/// Numbers the paths and counters of all a node's processes, and describes them in `Marks`.
class NodeNames {
 public:
  /// With no selectors, every counter is selected.
  explicit NodeNames(std::vector<std::string> selectors) : selectors_(std::move(selectors)) {}

  /// 0 if there are too many.
  std::uint32_t path(std::uint32_t parent, const std::string& region, recording::Marks& marks);
  /// 0 if it is not selected, or if there are too many.
  std::uint32_t counter(recording::CounterName name, recording::Marks& marks);

  void describe_path(std::uint32_t path, recording::Marks& marks) const;
  void describe_counter(std::uint32_t counter, recording::Marks& marks) const;

 private:
  std::vector<std::string> selectors_;
  std::vector<recording::PathName> paths_{1};
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> path_numbers_;
  std::vector<recording::CounterName> counters_{1};
  std::map<std::string, std::uint32_t> counter_numbers_;
};

}  // namespace jobwatt::measure
