#pragma once

#include <string>
#include <vector>

#include "compat/perun/command/configuration.hpp"
#include "compat/perun/files/sensor_names.hpp"

namespace jobwatt::compat::perun {

/// perun's four filters: regular expressions that match the beginning of a name.
class SensorFilter {
 public:
  /// Throws UsageError for what is no regular expression.
  explicit SensorFilter(const Configuration& configuration);

  bool wants_backend(const std::string& backend) const;
  /// A pattern that begins none of these names may match within them.
  std::vector<bool> choose(const std::vector<SensorName>& sensors) const;

 private:
  struct Patterns {
    std::vector<std::string> sources;
    bool include = false;

    std::vector<bool> passed_by(const std::vector<std::string>& names, bool anywhere) const;
  };

  static Patterns patterns_of(const Configuration& configuration, const std::string& what);

  Patterns backends_;
  Patterns sensors_;
};

}  // namespace jobwatt::compat::perun
