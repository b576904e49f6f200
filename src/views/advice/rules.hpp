#pragma once

#include <optional>

#include "views/advice/advice.hpp"

// Each rule looks at one run. Where the run lacks the evidence, it finds nothing.
// docs/reference/advice.md has their thresholds, and where those come from.

namespace jobwatt::views::advice {

// idle_hardware.cpp
std::optional<Finding> idle_gpus(const analysis::RunSummary& run);
std::optional<Finding> idle_nodes(const analysis::RunSummary& run);
std::optional<Finding> idle_cpus(const analysis::RunSummary& run);
std::optional<Finding> unused_memory(const analysis::RunSummary& run);

// waiting.cpp
std::optional<Finding> too_many_threads(const analysis::RunSummary& run);
std::optional<Finding> io_wait(const analysis::RunSummary& run);
std::optional<Finding> imbalance(const analysis::RunSummary& run);
std::optional<Finding> busy_waiting(const analysis::RunSummary& run);
std::optional<Finding> mpi_time(const analysis::RunSummary& run);

// start_and_end.cpp
std::optional<Finding> idle_start(const analysis::RunSummary& run);
std::optional<Finding> idle_end(const analysis::RunSummary& run);
std::optional<Finding> lost_run(const analysis::RunSummary& run);

}  // namespace jobwatt::views::advice
