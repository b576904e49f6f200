#include "measure/sources/markers/node_names.hpp"

#include <algorithm>

#include "base/counter_selection.hpp"

namespace jobwatt::measure {

std::uint32_t NodeNames::path(std::uint32_t parent, const std::string& region,
                              recording::Marks& marks) {
  const auto known = path_numbers_.find({parent, region});
  if (known != path_numbers_.end()) return known->second;
  if (paths_.size() > recording::max_names_per_node) {
    marks.note(recording::too_many_names());
    return 0;
  }
  paths_.push_back({parent, region});
  return path_numbers_[{parent, region}] = static_cast<std::uint32_t>(paths_.size() - 1);
}

std::uint32_t NodeNames::counter(recording::CounterName name, recording::Marks& marks) {
  const auto known = counter_numbers_.find(name.name);
  if (known != counter_numbers_.end()) return known->second;
  if (counters_.size() > recording::max_names_per_node) {
    marks.note(recording::too_many_names());
    return 0;
  }
  const auto selects = [&](const std::string& each) { return selects_counter(each, name.name); };
  const bool selected = selectors_.empty() || std::ranges::any_of(selectors_, selects);
  const auto number = static_cast<std::uint32_t>(counters_.size());
  counters_.push_back(std::move(name));
  describe_counter(number, marks);
  return counter_numbers_[counters_.back().name] = selected ? number : 0;
}

void NodeNames::describe_path(std::uint32_t path, recording::Marks& marks) const {
  while (path != 0 && marks.paths.try_emplace(path, paths_[path]).second)
    path = paths_[path].parent;
}

void NodeNames::describe_counter(std::uint32_t counter, recording::Marks& marks) const {
  marks.counters.try_emplace(counter, counters_[counter]);
}

}  // namespace jobwatt::measure
