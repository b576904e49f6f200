#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "recording/series.hpp"

// What Slurm's acct_gather_energy plugin has counted for a step, as a file in the run's folder.

namespace jobwatt::recording {

inline constexpr std::string_view slurm_source = "slurm";
/// Slurm's meters and its whole seconds cannot resolve less.
inline constexpr Nanos shortest_slurm_run = 10s;

struct SlurmEnergy {
  struct Reading {
    WallTime time;
    double joules = 0;  ///< A running total over all nodes, whoever used them.
  };

  std::string plugin;
  std::string job_id;
  std::vector<std::string> hosts;  ///< By Slurm's names. There is at least one.
  std::vector<Reading> readings;   ///< By time.
};

/// What a plugin measures on each node; nothing if it is unknown.
std::optional<Device> slurm_device(std::string_view plugin);

/// Nothing if it is malformed.
std::optional<SlurmEnergy> decode_slurm_energy(std::string_view text);

/// The files of a run's folder, of which there is one for each launch.
std::vector<fs::path> slurm_energy_files(const fs::path& run);

/// Replaces the file of that name. Throws Error.
void write_slurm_energy(const fs::path& run, std::string_view name, const SlurmEnergy& energy);

}  // namespace jobwatt::recording
