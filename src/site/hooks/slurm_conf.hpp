#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt::site {

/// The few things that site mode has to know of slurm.conf. Asking slurmctld would delay each job.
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

 private:
  void read(const fs::path& file, int depth);

  fs::path path_;
  std::multimap<std::string, std::string> values_;
};

/// The files that a shell pattern names.
std::vector<fs::path> matching_files(const fs::path& pattern);

}  // namespace jobwatt::site
