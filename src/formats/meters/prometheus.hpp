#pragma once

#include <string>
#include <vector>

#include "formats/meters/added_meter.hpp"

namespace jobwatt::formats::meters {

/// Whatever is empty is looked for among the usual exporters' metrics and labels.
struct PrometheusOptions {
  std::string url;
  std::string metric;  ///< A name, which may have a selector after it.
  std::string unit;
  std::string covers;
  std::string host_label;
  std::string instance;  ///< What that label says for the run's one node, if not its name.
  std::string tls_ca;
  fs::path sysfs;  ///< For the range of RAPL's counters, if this machine is the node.
  std::string this_node;
};

/// The raw samples of the run's nodes. Throws Error.
std::vector<AddedSeries> fetch_from_prometheus(const PrometheusOptions& options,
                                               const analysis::RunSummary& run);

}  // namespace jobwatt::formats::meters
