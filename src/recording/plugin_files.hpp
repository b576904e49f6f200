#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

// What plugins leave in a run's folder. They run outside the measured time, after the recordings
// are closed, so these are files of their own.

namespace jobwatt::recording {

struct PluginProblem {
  std::string plugin;
  std::string host;  ///< Empty for a phase that runs once for the whole job.
  std::string message;

  /// "plugin foo on n2: ..."
  std::string text() const;
};

/// What one node's data plugins staged.
struct NodeStaging {
  std::string host;
  int ranks = 0;                             ///< How many ran here, if that is known.
  std::map<std::string, std::string> lines;  ///< By plugin.
  std::vector<PluginProblem> problems;
};

struct PluginResult {
  std::string name;
  std::optional<std::string> output;  ///< Its summary, which may have many lines.
  int nodes = 0;                      ///< That it was made from.
  std::vector<std::string> missing_nodes;
  std::vector<std::string> problems;

  /// "complete", "partial" or "failed".
  std::string_view state() const;
};

struct PluginResults {
  std::vector<PluginResult> data;
  std::vector<PluginProblem> of_outputs;
};

inline constexpr std::string_view staging_suffix = ".jwp";

/// RUN/HOST.jwp
fs::path staging_path(const fs::path& run, std::string_view host);
/// Throws Error.
void save_staging(const fs::path& run, const NodeStaging& staging);
/// Nothing if it is absent or damaged.
std::optional<NodeStaging> read_staging(const fs::path& file);
/// In the order of their hosts' names.
std::vector<NodeStaging> read_stagings(const fs::path& run);

/// RUN/plugins.json
fs::path plugin_results_path(const fs::path& run);
/// Throws Error.
void save_plugin_results(const fs::path& run, const PluginResults& results);
/// Empty if the run has none. Throws Error if they are damaged.
PluginResults read_plugin_results(const fs::path& run);

/// `line` itself if it is a JSON object, or else {"output": "LINE"}.
std::string as_json_object(std::string_view line);

}  // namespace jobwatt::recording
