#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/node_summary.hpp"
#include "base/files.hpp"
#include "recording/readings.hpp"
#include "recording/slurm_energy.hpp"

// Meters that a node's sampler did not read: those that were imported afterwards, and Slurm's.

namespace jobwatt::analysis {

struct AddedMeter {
  recording::Device device;
  recording::Series series;
  /// Of this one series. Its times are those of the wall clock, since it has no other.
  recording::Block readings;
};

struct AddedMeters {
  std::vector<AddedMeter> meters;
  std::vector<recording::Notice> warnings;  ///< Of files that are damaged.
  std::uint64_t stamp = 0;
};

/// Those that were imported for a recording.
AddedMeters imported_meters(const fs::path& recording);

/// All of a run's that can be read.
std::vector<recording::SlurmEnergy> slurm_energies(const fs::path& run);

/// The one that covers most of a node's time; null if none covers any.
const recording::SlurmEnergy* slurm_energy_of(const NodeSummary& node,
                                              std::span<const recording::SlurmEnergy> all);

/// Slurm gives only the sum over a step's nodes, and this is an equal part of that.
AddedMeter slurm_meter(const recording::SlurmEnergy& energy);

/// Whether the CPU has no meter but Slurm's for over a tenth of the time. Slurm's then counts.
bool lacks_own_meter(const NodeSummary& node);

/// A digest of the files that a recording's added meters come from; 0 if there are none.
std::uint64_t added_meters_stamp(const fs::path& recording, bool with_slurm);

}  // namespace jobwatt::analysis
