#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "run/plugins/payload.hpp"

namespace jobwatt::run {

/// What begins each of RUR's records. It may hold anything: `record_lines` and the outputs replace
/// what could forge a field, a record or a file name.
struct JobIdentity {
  uid_t uid = 0;
  std::string apid;         ///< Digits.
  std::string jobid = "0";  ///< "0" outside a batch job.
  std::string cmdname;

  JobIdentity sanitised() const;
};

/// The recorded one, or else a number that depends on the run's id alone.
std::string apid_of(const recording::RunInfo& run);

JobIdentity identity_of(const analysis::RunSummary& run);

/// A line of a summary without the plugin's name, which some write first.
std::string_view payload_of(std::string_view line, std::string_view plugin);

/// "uid: 1500, apid: 7001, jobid: 88, cmdname: ./solver, plugin: NAME ...", for each line of each
/// summary, without line ends. A result that is not complete gets one more, of plugin "jobwatt".
std::vector<std::string> record_lines(const JobIdentity& job,
                                      const std::vector<recording::PluginResult>& results);

/// The records of every built-in plugin, and of the others that ran, each with its line end.
std::string all_records(const analysis::RunSummary& run, PayloadForm form);

}  // namespace jobwatt::run
