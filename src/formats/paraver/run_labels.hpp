#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/paraver/labels.hpp"
#include "formats/paraver/run_events.hpp"

namespace jobwatt::formats::paraver {

/// Gives numbers to what a run has, as it is met, and labels them.
class RunLabels {
 public:
  /// It labels all that EAR's views ask for at once.
  RunLabels(EventLabels& labels, std::uint32_t first_type);

  std::uint32_t type(EventKind kind) const { return first_type_ + kind.offset; }
  /// The type that has this label, and its precision; that of a new one is `precision`. Nothing if
  /// the numbers have run out.
  std::optional<std::pair<std::uint32_t, int>> free_type(const std::string& label, int precision);
  /// From 1 on.
  std::int64_t value(EventKind kind, const std::string& name);

 private:
  EventLabels& labels_;
  std::uint32_t first_type_;
  std::map<std::string, std::uint32_t> free_types_;
  std::map<std::uint32_t, std::map<std::string, std::int64_t>> values_;
};

}  // namespace jobwatt::formats::paraver
