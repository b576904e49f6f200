#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "run/plugins/spool.hpp"

namespace jobwatt::run {

/// Where one job's gathered lines and summaries are handed to programs: in `gather_dir` or, if that
/// is not ours alone, in a private folder.
class GatherFolder {
 public:
  /// Throws Error.
  GatherFolder(const PluginSet& plugins, const analysis::RunSummary& run);
  GatherFolder(const GatherFolder&) = delete;
  GatherFolder& operator=(const GatherFolder&) = delete;
  ~GatherFolder();

  /// A path in it at which there is nothing yet.
  fs::path fresh(const std::string& name);

 private:
  fs::path path_;
  std::optional<PrivateFolder> private_;
  bool keeps_files_;
  std::vector<fs::path> files_;
};

}  // namespace jobwatt::run
