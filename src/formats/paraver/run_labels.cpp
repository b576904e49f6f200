#include "formats/paraver/run_labels.hpp"

#include <array>

namespace jobwatt::formats::paraver {

RunLabels::RunLabels(EventLabels& labels, std::uint32_t first_type)
    : labels_(labels), first_type_(first_type) {
  // Without its label a view would show whichever event has the number that it also names.
  constexpr auto unmeasured = std::to_array<EventKind>({event::uncore_frequency,
                                                        event::memory_bandwidth,
                                                        event::time_in_mpi,
                                                        event::flop_rate,
                                                        {16, "L2_MISSES"},
                                                        {17, "L3_MISSES"}});
  for (const EventKind kind : unmeasured) labels[type(kind)].name = kind.label;
  for (const EventKind kind :
       {event::cpu_frequency, event::cpi, event::io, event::node_power, event::dram_power,
        event::cpu_power, event::gpu_power, event::gpu_frequency, event::gpu_utilisation,
        event::basis, event::region}) {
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
