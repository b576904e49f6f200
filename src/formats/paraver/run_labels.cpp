#include "formats/paraver/run_labels.hpp"

namespace jobwatt::formats::paraver {

RunLabels::RunLabels(EventLabels& labels, std::uint32_t first_type)
    : labels_(labels), first_type_(first_type) {
  // Even those that a run lacks are labelled. Without its label, a view would show whichever event
  // has the number that the view also names.
  using namespace event;
  for (const EventKind kind :
       {cpu_frequency, uncore_frequency, cpi, memory_bandwidth, io, time_in_mpi, node_power,
        dram_power, cpu_power, flop_rate, l2_misses, l3_misses, gpu_power, gpu_frequency,
        gpu_utilisation, basis, region}) {
    labels[type(kind)].name = kind.label;
  }
  labels[type(event::basis)].values[0] = "not measured";
  labels[type(event::region)].values[0] = "End";
}

std::optional<std::pair<std::uint32_t, int>> RunLabels::free_type(const std::string& label,
                                                                  int precision) {
  if (!free_types_.contains(label)) {
    const auto offset = static_cast<std::uint32_t>(event::first_free_offset + free_types_.size());
    if (offset >= type_range) return std::nullopt;
    free_types_[label] = first_type_ + offset;
    labels_[first_type_ + offset] = {label, precision};
  }
  const std::uint32_t number = free_types_[label];
  return std::pair(number, labels_[number].precision);
}

std::int64_t RunLabels::value(EventKind kind, const std::string& name) {
  std::map<std::string, std::int64_t>& known = values_[kind.offset];
  const auto [entry, is_new] = known.try_emplace(name, known.size() + 1);
  if (is_new) labels_[type(kind)].values[entry->second] = name;
  return entry->second;
}

}  // namespace jobwatt::formats::paraver
