#include <algorithm>
#include <cmath>

#include "compat/perun/files/region_calls.hpp"

namespace jobwatt::compat::perun {
namespace {

/// A sensor's readings as steps, each of which lasts from the reading before.
class StepFunction {
 public:
  explicit StepFunction(const RawData& raw)
      : times_(raw.timesteps.values), values_(raw.values.values) {
    for (std::size_t i = 1; i < times_.size(); ++i) sums_.push_back(sum_at(i, times_[i]));
  }

  double mean(double begin, double end) const {
    const std::size_t first = step_at(begin);
    const std::size_t last = step_at(end);
    if (first == last) return values_[first];
    const analysis::Integral from = sum_at(first, begin);
    const analysis::Integral to = sum_at(last, end);
    const double known_s = end - begin - (to.missing_s - from.missing_s);
    return known_s > 1e-9 ? (to.value - from.value) / known_s : unknown;
  }

 private:
  std::size_t step_at(double time) const {
    return std::lower_bound(times_.begin() + 1, times_.end() - 1, time) - times_.begin();
  }

  analysis::Integral sum_at(std::size_t step, double time) const {
    const double seconds = time - times_[step - 1];
    analysis::Integral sum = sums_[step - 1];
    sum += std::isnan(values_[step]) ? analysis::Integral{.missing_s = seconds}
                                     : analysis::Integral{values_[step] * seconds};
    return sum;
  }

  const std::vector<double>& times_;
  const std::vector<double>& values_;
  std::vector<analysis::Integral> sums_{1};
};

/// The sensors of a host that are added up for one metric.
struct Gauges {
  NumberFormat format;
  std::vector<StepFunction> sensors;
};

using HostGauges = std::map<std::string, Gauges>;

HostGauges gauges_of(const Node& host) {
  HostGauges gauges;
  for (const auto& [sensor, raw] : host.sensors()) {
    for (const char* type : {"power", "cpu_util", "dram_mem", "gpu_mem"}) {
      if (!sensor.metrics.contains(type)) continue;
      gauges[type].format = sensor.metrics.at(type).format;
      gauges[type].sensors.emplace_back(raw);
    }
  }
  return gauges;
}

void sample_calls(const HostGauges& host, const std::vector<double>& edges,
                  std::map<std::string, RawColumn>& samples) {
  for (const auto& [type, gauges] : host) {
    RawColumn& column = samples.try_emplace(type, RawColumn{gauges.format}).first->second;
    for (std::size_t i = 1; i < edges.size(); i += 2) {
      double sum = 0;
      for (const StepFunction& sensor : gauges.sensors) sum += sensor.mean(edges[i - 1], edges[i]);
      if (!std::isnan(sum)) column.values.push_back(sum);
    }
  }
}

Region region_of(const std::map<int, Calls>& ranks, const std::map<int, const HostGauges*>& hosts) {
  Region region;
  std::map<std::string, RawColumn> samples;
  std::vector<double> counts;
  std::vector<double> durations;
  Calls all;
  for (const auto& [rank, calls] : ranks) {
    region.edges[rank] = calls.edges;
    counts.push_back(static_cast<double>(calls.count));
    all.count += calls.count;
    all.seconds += calls.seconds;
    for (std::size_t i = 1; i < calls.edges.size(); i += 2) {
      durations.push_back(calls.edges[i] - calls.edges[i - 1]);
    }
    if (hosts.contains(rank)) sample_calls(*hosts.at(rank), calls.edges, samples);
  }
  region.calls = Metric::over({}, counts);
  for (const auto& [type, column] : samples) {
    if (!column.values.empty()) region.metrics[type] = Metric::over(column.format, column.values);
  }
  const double mean_s = all.seconds / static_cast<double>(std::max<std::uint64_t>(all.count, 1));
  Metric runtime = Metric::over({"s"}, durations.empty() ? std::vector{mean_s} : durations);
  if (durations.size() != all.count && runtime.statistics) {
    runtime.value = runtime.format.stored(mean_s);
    runtime.statistics->sum = runtime.format.stored(all.seconds);
  }
  region.metrics["runtime"] = runtime;
  return region;
}

}  // namespace

void add_regions(Node& round, const RoundCalls& calls) {
  if (calls.empty()) return;
  std::vector<HostGauges> gauges;
  gauges.reserve(round.nodes.size());
  std::map<int, const HostGauges*> hosts;
  for (const Node& host : round.nodes) {
    gauges.push_back(gauges_of(host));
    for (const int rank : host.ranks()) hosts.try_emplace(rank, &gauges.back());
  }
  for (const auto& [name, ranks] : calls) round.regions[name] = region_of(ranks, hosts);
}

}  // namespace jobwatt::compat::perun
