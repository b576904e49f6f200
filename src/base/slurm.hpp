#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt {

/// The few things that jobwatt has to know of slurm.conf. Asking slurmctld would delay each job.
class SlurmConf {
 public:
  /// Empty if there is none.
  static SlurmConf find(const Environment& environment);

  const fs::path& path() const { return path_; }
  /// Keys are in lower case.
  std::vector<std::string> all(const std::string& key) const;
  /// The last; empty if there is none.
  std::string value(const std::string& key) const;
  /// After how long Slurm kills a prolog or an epilog.
  std::optional<Nanos> script_limit() const;
  /// "pm_counters" for acct_gather_energy/pm_counters; empty if Slurm measures no energy.
  std::string energy_plugin() const;

 private:
  void read(const fs::path& file, int depth);

  fs::path path_;
  std::multimap<std::string, std::string> values_;
};

/// Runs sstat or sacct, and gives a row with these fields for each line. Times are in seconds since
/// 1970. Throws Error.
std::vector<std::vector<std::string>> ask_slurm(std::vector<std::string> command,
                                                const std::vector<std::string>& fields);

/// Of the field ConsumedEnergyRaw. Nothing for the numbers by which Slurm says that it has none.
std::optional<double> slurm_joules(std::string_view field);

}  // namespace jobwatt
