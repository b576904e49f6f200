#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/tags.hpp"
#include "recording/series.hpp"

namespace jobwatt::recording {

/// What "the job" means on a node.
namespace scope {
inline constexpr std::string_view processes = "processes";    ///< The wrappers' descendants.
inline constexpr std::string_view step = "step";              ///< One step of a scheduler's job.
inline constexpr std::string_view allocation = "allocation";  ///< All steps of a scheduler's job.
/// The steps that the scheduler announces to site mode, of one job.
inline constexpr std::string_view site = "site";
inline constexpr std::string_view node = "node";  ///< Whatever runs there.
}  // namespace scope

/// What every recording of a run repeats, so that a run needs no file of its own.
struct RunInfo {
  std::string id;
  std::string name;
  std::vector<std::string> command;
  std::string launcher;  ///< "slurm", "openmpi", ...; empty for a plain command.
  std::string cluster;
  std::string job_id;
  std::string array_task;  ///< "4711_3" for a task of a job array.
  int restart = 0;         ///< How often the scheduler has requeued the job.
  std::optional<int> ranks;
  std::optional<int> nodes;
  std::string node_list;  ///< In Slurm's notation: "n[1-4]".
  std::string scope{scope::processes};
  std::optional<std::uint32_t> uid;  ///< Of the job's user.
  std::string apid;                  ///< Its number in RUR's records, if a site gave it one.
  std::string het_job;               ///< Of a heterogeneous job: the id of its first component.
  std::vector<std::string> het_components;  ///< The ids of all its components, if known.
  Tags tags;                                ///< Those that it was started with.
};

/// The power of a node's CPUs by their load, for the estimate. It is recorded whole, so that no
/// later table or constant changes a run's figures.
struct PowerCurve {
  double idle_watts = 0;
  double full_watts = 0;
  double exponent = 1;
  double smt_weight = 1;            ///< What a core's second busy thread adds, against its first.
  double range = 2;                 ///< The truth is taken to lie within this factor either way.
  bool covers_node = false;         ///< It was calibrated against a meter of the whole node.
  std::optional<double> tdp_watts;  ///< Of all the CPUs that the node has.
  std::string basis;                ///< What it rests on, in words.
};

struct NodeInfo {
  std::string host;
  std::string boot_id;
  std::string kernel;
  std::string cpu_model;
  int cpus = 0;
  int sockets = 0;
  std::int64_t memory_bytes = 0;
  int gpus_installed = 0;
  std::optional<int> allocated_cpus;
  std::optional<int> allocated_gpus;
  /// False on a login node that only starts the work of an allocation.
  bool measured = true;
  int cores = 0;
  /// Without one, the estimate is the straight line of the settings.
  std::optional<PowerCurve> power_curve;
  std::optional<std::int64_t> allocated_memory_bytes;
};

/// Enough to tell, on the same machine, whether a process still lives.
struct ProcessIdentity {
  int pid = 0;
  std::int64_t start_ticks = 0;
  std::string pid_namespace;  ///< With the boot id, since its number is unique only within a boot.

  static ProcessIdentity of(int pid);
  /// Nothing if it cannot be seen from here.
  std::optional<bool> alive() const;
  /// No other process, on any machine, has the same.
  std::string key() const;
};

struct Header {
  std::string version;  ///< Of the jobwatt that wrote it.
  RunInfo run;
  NodeInfo node;
  ProcessIdentity sampler;
  std::map<std::string, std::string> settings;  ///< Every setting, as text.
  std::vector<std::string> chosen_settings;     ///< Those that were not left at their default.
};

/// Adds to what earlier descriptions said; a repeated entry changes nothing.
struct Description {
  std::optional<Header> header;
  std::vector<Device> devices;
  std::map<SeriesId, Series> series;
};

}  // namespace jobwatt::recording
