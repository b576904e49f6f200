#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/meters/added_meter.hpp"

namespace jobwatt::formats::meters {

struct PrometheusSeries {
  std::map<std::string, std::string> labels;
  std::vector<MeterReading> readings;  ///< In the metric's own unit.
};

/// The answer to a query for a range of samples. Throws Error.
std::vector<PrometheusSeries> parse_prometheus_answer(std::string_view body);

/// Asks for raw samples. `query_range` and `increase` would repeat old values and lose wraps. It
/// follows no redirect. Throws Error.
std::vector<PrometheusSeries> query_prometheus(std::string url, const std::string& tls_ca,
                                               const std::string& query, WallTime time);

}  // namespace jobwatt::formats::meters
