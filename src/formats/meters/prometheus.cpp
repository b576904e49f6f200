#include "formats/meters/prometheus.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "formats/meters/prometheus_client.hpp"

namespace jobwatt::formats::meters {
namespace {

using recording::DeviceKind;

/// Further than any site's scrapes are apart.
constexpr Nanos scrape_reach = 5min;

struct ExporterMetric {
  std::string name;
  std::string selector;
  DeviceKind kind;
  MeterUnit unit;
  std::string device_label;  ///< It tells a node's meters apart. With "*", every label does.
  bool is_rapl = false;
};

constexpr MeterUnit in_watts{false, 1};
constexpr MeterUnit in_joules{true, 1};

/// For each kind of hardware, a node takes the first that it has. Counters come before gauges.
std::vector<ExporterMetric> usual_metrics() {
  using enum DeviceKind;
  const std::string once = R"(path!~".*mmio.*")";  // those zones repeat the others
  return {{"ceems_cray_pm_counters_energy_joules", R"(domain="node")", node, in_joules},
          {"ipmi_dcmi_power_consumption_watts", "", node, in_watts},
          {"ceems_ipmi_dcmi_current_watts", "", node, in_watts},
          {"ceems_redfish_current_watts", "", node, in_watts},
          {"ipmi_power_watts", R"x(name=~"(?i)pwr.consumption|(total|system|sys).?power")x", node,
           in_watts},
          {"node_hwmon_power_average_watt", R"(chip=~".*acpi000d.*")", node, in_watts},
          {"node_rapl_package_joules_total", once, cpu, in_joules, "path", true},
          {"ceems_rapl_package_joules_total", once, cpu, in_joules, "path", true},
          {"kepler_node_cpu_joules_total", R"(zone=~"package.*")", cpu, in_joules, "path"},
          {"scaph_host_energy_microjoules", "", cpu, {true, 1e-6}},
          {"kepler_node_cpu_watts", R"(zone=~"package.*")", cpu, in_watts, "path"},
          {"scaph_host_power_microwatts", "", cpu, {false, 1e-6}},
          {"node_rapl_dram_joules_total", once, dram, in_joules, "path", true},
          {"ceems_rapl_dram_joules_total", once, dram, in_joules, "path", true},
          {"kepler_node_cpu_joules_total", R"(zone=~"dram.*")", dram, in_joules, "path"},
          {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "", gpu_slot, {true, 1e-3}, "gpu"},
          {"DCGM_FI_DEV_POWER_USAGE", "", gpu_slot, in_watts, "gpu"}};
}

bool is_prometheus_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == ':';
  });
}

std::vector<ExporterMetric> wanted_metrics(const PrometheusOptions& options) {
  std::vector<ExporterMetric> metrics = usual_metrics();
  const std::size_t brace = std::min(options.metric.find('{'), options.metric.size());
  const std::string name = options.metric.substr(0, brace);
  std::erase_if(metrics, [&](const ExporterMetric& each) {
    return (!options.metric.empty() && each.name != options.metric) ||
           (!options.covers.empty() && each.kind != kind_that_covers(options.covers));
  });
  if (options.metric.empty() || (!metrics.empty() && options.unit.empty())) return metrics;
  if (!is_prometheus_name(name) ||
      (brace < options.metric.size() && !options.metric.ends_with('}'))) {
    throw UsageError(R"(--metric takes a name, such as pdu_watts or pdu_watts{outlet="3"})");
  }
  std::optional<MeterUnit> unit = MeterUnit::of(options.unit);
  for (const std::string_view word : split(options.unit.empty() ? name : std::string_view(), '_')) {
    if (MeterUnit::of(word)) unit = MeterUnit::of(word);
  }
  if (!unit)
    throw UsageError(
        fmt::format("the unit of {} is unknown; give it as --unit W, kW, J or kWh", name));
  const std::string selector =
      brace < options.metric.size()
          ? options.metric.substr(brace + 1, options.metric.size() - brace - 2)
          : "";
  return {{name, selector, kind_that_covers(options.covers), *unit, "*", contains(name, "_rapl_")}};
}

/// The exporters pass RAPL's wraps on and do not give its range. Without the node's own file, a
/// usual range is believed if it makes the power at each wrap like that in between.
double rapl_range(const AddedSeries& series, std::optional<double> in_file) {
  // That of Intel's memory or of AMD's package, and that of Intel's package.
  const double smaller = series.device.kind == DeviceKind::dram ? 65'712.999613 : 65'532.610987;
  for (const double range : {in_file.value_or(0), smaller, 262'143.32885}) {
    double most_watts = 0;
    double wrap_watts = 0;
    bool fits = true;
    for (std::size_t index = 1; index < series.readings.size(); ++index) {
      const auto& [time, joules] = series.readings[index];
      const auto& [time_before, before] = series.readings[index - 1];
      if (!joules || !before || time == time_before) continue;
      fits &= std::max(*joules, *before) <= range;
      double& watts = *joules < *before ? wrap_watts : most_watts;
      watts = std::max(watts, (*joules - *before + (*joules < *before ? range : 0)) /
                                  to_seconds(time - time_before));
    }
    if (fits && (range == in_file || wrap_watts <= 1.5 * most_watts)) return range;
  }
  return 0;
}

class PrometheusReader {
 public:
  PrometheusReader(const PrometheusOptions& options, const analysis::RunSummary& run)
      : options_(options), run_(run) {
    if (!options.instance.empty() && run.nodes.size() > 1)
      throw UsageError(
          "--instance is for a run of one node; for several, name the label of their hosts with "
          "--host-label");
    std::vector<std::string> names;
    for (const analysis::NodeSummary& node : run.nodes) {
      begin_ = std::min(begin_, *node.started());
      end_ = std::max(end_, *node.ended());
      names.push_back(
          to_identifier(node.header.node.host.substr(0, node.header.node.host.find('.'))));
    }
    is_on_node_ = run.nodes.size() == 1 && node_named(run, options.this_node).has_value();
    // A Prometheus on this machine knows it as localhost.
    if (is_on_node_ &&
        (contains(options.url, "//localhost") || contains(options.url, "//127.0.0.1")))
      names.emplace_back("localhost|127[.]0[.]0[.]1");
    host_matcher_ = options.instance.empty()
                        ? fmt::format(R"x(=~"(?i)({})([.:].*)?")x", join(names, "|"))
                        : '=' + json_text(Json(options.instance));
  }

  void fetch(const ExporterMetric& metric, const std::string& host_label) {
    if (!is_prometheus_name(host_label))
      throw UsageError("--host-label takes the name of a label, such as instance");
    const auto is_served = [&](std::size_t node) { return served_.contains({node, metric.kind}); };
    const std::string query =
        fmt::format("{}{{{}{},{}}}[{}s]", metric.name, host_label, host_matcher_, metric.selector,
                    (end_ - begin_ + 2 * scrape_reach) / 1s);
    std::map<std::pair<std::size_t, std::string>, AddedSeries> news;
    for (PrometheusSeries& raw :
         query_prometheus(options_.url, options_.tls_ca, query, end_ + scrape_reach)) {
      const std::optional<std::size_t> node =
          run_.nodes.size() == 1 ? 0 : node_named(run_, raw.labels[host_label]);
      if (!node || is_served(*node)) continue;
      // Two jobs may scrape one exporter, and its meter still counts once.
      AddedSeries series = converted(metric, raw, *node, host_label);
      if (const auto why = why_not_covered(run_.nodes[*node], series.readings)) {
        uncovered_.try_emplace(std::pair(*node, series.device.name),
                               fmt::format("{} does not cover the run: {}", metric.name, *why));
      } else {
        news.try_emplace({*node, series.device.name}, std::move(series));
      }
    }
    for (auto& [key, series] : news) {
      uncovered_.erase(key);
      served_.emplace(series.node, metric.kind);
      found_.push_back(std::move(series));
    }
  }

  std::vector<AddedSeries> finish() && {
    if (found_.empty() && uncovered_.empty()) {
      throw Error(fmt::format(
          R"({} has no {} for {} from {} to {}; see --metric, --host-label and --instance)",
          options_.url,
          options_.metric.empty() ? "samples of a known exporter of power or energy"
                                  : "samples of " + printable(options_.metric),
          options_.instance.empty() ? run_.nodes.front().header.node.host
                                    : printable(options_.instance),
          format_utc(begin_), format_utc(end_)));
    }
    if (found_.empty()) throw Error(uncovered_.begin()->second);
    for (const auto& [key, why] : uncovered_) print_message(why + "; it is left out");
    return std::move(found_);
  }

 private:
  AddedSeries converted(const ExporterMetric& metric, PrometheusSeries& raw, std::size_t node,
                        const std::string& host_label) const {
    std::string name(covers_word(metric.kind));
    for (const auto& [label, value] : raw.labels) {
      const bool is_of_scrape =
          label == "__name__" || label == "job" || label == "instance" || label == host_label;
      if (label == metric.device_label || (metric.device_label == "*" && !is_of_scrape))
        name += '-' + to_identifier(fs::path(value).filename().native());
    }
    AddedSeries series{node,
                       {.source = "prometheus",
                        .name = name,
                        .kind = metric.kind,
                        .model = metric.name,
                        .includes_dram = metric.name.starts_with("scaph"),
                        .preference = 8},
                       metric.unit.is_energy,
                       0,
                       std::move(raw.readings),
                       metric.name};
    for (MeterReading& reading : series.readings) {
      if (reading.value) *reading.value *= metric.unit.factor;
    }
    if (!metric.is_rapl) return series;
    const fs::path zone =
        options_.sysfs / "class/powercap" / fs::path(raw.labels["path"]).filename();
    const auto microjoules =
        is_on_node_ ? parse_real(read_trimmed(zone / "max_energy_range_uj").value_or(""))
                    : std::nullopt;
    series.wrap_joules =
        rapl_range(series, microjoules ? std::optional(*microjoules / 1e6) : std::nullopt);
    return series;
  }

  const PrometheusOptions& options_;
  const analysis::RunSummary& run_;
  WallTime begin_ = WallTime::max();
  WallTime end_ = WallTime::min();
  bool is_on_node_ = false;
  std::string host_matcher_;
  std::set<std::pair<std::size_t, DeviceKind>> served_;
  std::map<std::pair<std::size_t, std::string>, std::string> uncovered_;
  std::vector<AddedSeries> found_;
};

}  // namespace

std::vector<AddedSeries> fetch_from_prometheus(const PrometheusOptions& options,
                                               const analysis::RunSummary& run) {
  const std::vector<std::string> usual_labels{"instance", "hostname", "Hostname", "node"};
  PrometheusReader reader(options, run);
  const auto metrics = wanted_metrics(options);
  ProgressBar progress("Asking Prometheus", metrics.size());
  for (std::size_t done = 0; const ExporterMetric& metric : metrics) {
    progress.show(done++);
    for (const std::string& label :
         options.host_label.empty() ? usual_labels : std::vector{options.host_label})
      reader.fetch(metric, label);
  }
  return std::move(reader).finish();
}

}  // namespace jobwatt::formats::meters
