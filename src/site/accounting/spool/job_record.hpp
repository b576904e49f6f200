#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tags.hpp"
#include "site/accounting/spool/figures.hpp"
#include "site/accounting/spool/node_claim.hpp"

namespace jobwatt::site {

/// Where a record came from, the most trusted first.
enum class Route { site, run, rur };

std::string_view to_string(Route route);

/// In seconds since 1970.
struct WallSpan {
  double start = 0;
  double end = 0;

  /// The time between the two; negative if they overlap.
  double gap_to(const WallSpan& other) const;
  void extend(const WallSpan& other);
};

struct NodePart {
  WallSpan time;  ///< By that node's clock.
  Figures figures;
  /// The key of the first thing that ran there, which a run has in common with its copies alone. It
  /// is 0 where it is not known.
  std::uint64_t first_execution = 0;
  std::vector<NodeClaim> claims;  ///< Each has slices.
};

/// What one route says of a job or of a part of it. What it does not say is empty.
struct JobRecord {
  Route route = Route::run;
  bool whole = false;              ///< The job, and not one of its steps.
  std::vector<std::string> parts;  ///< The ids of its runs, or RUR's apid.

  std::string cluster;
  std::string job_id;
  std::string array_task;  ///< "4711_3"
  std::string het_job;     ///< The id of the heterogeneous job that this is a component of.
  std::optional<int> restart;
  /// Without `figures.duration_s`, it is only a moment near the end.
  std::optional<WallSpan> time;

  std::int64_t uid = 0;
  std::string user;
  std::string account;
  std::string partition;
  std::string name;
  Tags tags;
  std::string advice;  ///< The code of the finding that has the most at stake.

  Figures figures;
  std::string currency;
  bool assumed_factors = false;  ///< The price or the carbon intensity was left at its default.
  bool incomplete = false;       ///< Its energy lacks a node, a GPU or some time.
  int node_count = 0;
  std::optional<double> hardware_joules;  ///< What its nodes drew, whoever used them.
  std::map<std::string, NodePart> nodes;

  /// From the ids of RUR's protocol. PBS's "88.server" names the cluster too, and "0" is no job.
  /// Without an apid, it is the whole job.
  void set_job(std::string_view cluster_name, std::string_view id, std::string_view apid);
  /// By default the name is looked up; without one it is the number.
  void set_user(std::int64_t id, std::string_view known_name = {});
};

/// The id of the array that a job is a task of, by Slurm's "4711_3" or PBS's "88[2]"; or empty.
std::string array_job_of(std::string_view array_task, std::string_view job_id);

/// An id as a scheduler shows it, as the account has it. PBS's "88.server" and "88[]" are 88, and
/// Slurm's "4711+1", the second component of a heterogeneous job, is 4712.
std::string plain_job_id(std::string_view id);

/// What stands for the job id of an application that ran outside any job.
std::string key_without_job(std::string_view apid);

/// One line of JSON for each record, as the spool and the database keep them.
std::string encode_records(std::span<const JobRecord> records);

/// All text in the result is valid UTF-8, short, and free of control characters. Throws Error.
std::vector<JobRecord> decode_records(std::string_view lines);

/// The same for one claim of a record.
std::string encode_claim(const NodeClaim& claim);
NodeClaim decode_claim(std::string_view line);

}  // namespace jobwatt::site
