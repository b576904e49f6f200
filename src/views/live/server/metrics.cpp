#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "views/live/server/run_index.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::size_t most_runs = 500;
constexpr std::size_t most_nodes = 10'000;
constexpr std::size_t most_counters_of_a_run = 20;
constexpr std::size_t longest_label = 128;

struct MetricFamily {
  std::string_view name;
  std::string_view help;
  std::string samples;

  void add(const std::string& labels, std::optional<double> value) {
    if (value && std::isfinite(*value)) {
      samples += fmt::format("jobwatt_{}{{{}}} {}\n", name, labels, *value);
    }
  }

  std::string text() const {
    if (samples.empty()) return "";
    return fmt::format("# HELP jobwatt_{0} {1}\n# TYPE jobwatt_{0} {2}\n{3}", name, help,
                       name.ends_with("_total") ? "counter" : "gauge", samples);
  }
};

/// Without control characters, a JSON string is also a valid value of a label, in sound UTF-8.
std::string label(std::string_view name, std::string_view value) {
  constexpr std::string_view replacement = "\xEF\xBF\xBD";
  const std::string text = printable(value.substr(0, longest_label));
  const std::string quoted = json_text(Json(text));
  // Two names must not become one.
  const bool is_intact = text == value && !contains(quoted, replacement);
  return fmt::format("{}={}", name,
                     is_intact ? quoted : json_text(Json(text + '~' + digest_hex(value, 8))));
}

class PrometheusText {
 public:
  void add(const RunIndex::RecentRun& run);
  std::string text();

 private:
  void add_details(const std::string& run, const RunView& view, FollowedRun& followed);

  std::array<std::size_t, 4> runs_by_state_{};
  std::size_t runs_shown_ = 0;
  std::size_t nodes_shown_ = 0;
  std::size_t runs_left_out_ = 0;
  std::size_t nodes_left_out_ = 0;
  std::size_t counters_left_out_ = 0;

  MetricFamily info_{"run_info", "What runs, and the basis and coverage of its power and energy."};
  MetricFamily active_{"run_active", "1 while the run goes on, and 0 for five minutes after it."};
  MetricFamily power_{"run_power_watts",
                      "What the run's hardware draws now, without silent nodes."};
  MetricFamily energy_{"run_energy_joules_total", "What the run's hardware has drawn."};
  MetricFamily estimated_{"run_estimated_energy_joules_total",
                          "The part of that which is estimated."};
  MetricFamily share_{"run_job_share_energy_joules_total",
                      "The job's own part of the hardware's energy."};
  MetricFamily share_power_{"run_job_share_power_watts", "The job's own part of the power now."};
  MetricFamily duration_{"run_duration_seconds", "How long the run has been measured."};
  MetricFamily nodes_{"run_nodes", "The run's nodes, by state."};
  MetricFamily work_{"run_work_total", "What the job has added to one of its own counters."};
  MetricFamily node_up_{"node_up",
                        "1 while a node's readings arrive, and 0 if it is silent or done."};
  MetricFamily node_power_{"node_power_watts", "What the run's hardware on one node draws now."};
  MetricFamily node_energy_{"node_energy_joules_total",
                            "What the run's hardware on one node has drawn."};
  MetricFamily node_share_{"node_job_share_energy_joules_total",
                           "The part of that which is the job's own."};
};

void PrometheusText::add(const RunIndex::RecentRun& run) {
  const RunEntry& entry = run.entry;
  ++runs_by_state_.at(static_cast<std::size_t>(entry.state));
  if (runs_shown_ == most_runs) {
    ++runs_left_out_;
    return;
  }
  ++runs_shown_;
  const std::string id = label("run", entry.id);
  info_.add(join({id, label("name", entry.name), label("job_id", entry.job_id),
                  label("basis", entry.energy.basis()),
                  label("covers", join(analysis::coverage_names(entry.energy.covers), "+"))},
                 ","),
            1);
  active_.add(id, run.running ? 1 : 0);
  const std::optional view = run.running ? std::optional(run.running->run()) : std::nullopt;
  // A server that has just started would show totals that fall back and climb, and old power.
  if (view && view->loaded < 1) return;
  power_.add(id, entry.watts);
  energy_.add(id, entry.energy.known_joules());
  if (entry.energy.available()) estimated_.add(id, entry.energy.estimated_joules);
  share_.add(id, entry.job_share.energy.known_joules());
  share_power_.add(id, entry.job_share.watts);
  duration_.add(id, entry.duration_s);
  if (view) add_details(id, *view, *run.running);
}

void PrometheusText::add_details(const std::string& run, const RunView& view,
                                 FollowedRun& followed) {
  std::set<std::string> added_to;
  for (const Key& key : followed.keys()) {
    if (std::ranges::count(key.views, Measure::rate) > 0) added_to.insert(key.key);
  }
  std::size_t counters = 0;
  for (const CounterView& counter : view.counters) {
    if (!added_to.contains(counter.key)) continue;
    if (++counters > most_counters_of_a_run) {
      ++counters_left_out_;
    } else {
      work_.add(run + ',' + label("name", counter.name), counter.value);
    }
  }

  std::array<std::size_t, 4> by_state{};
  for (const NodeView& node : followed.nodes()) {
    ++by_state.at(static_cast<std::size_t>(node.state));
    if (nodes_shown_ == most_nodes) {
      ++nodes_left_out_;
      continue;
    }
    ++nodes_shown_;
    const std::string labels = run + ',' + label("host", node.host);
    node_up_.add(labels, node.state == Activity::running ? 1 : 0);
    node_power_.add(labels, node.watts);
    node_energy_.add(labels, node.energy.known_joules());
    node_share_.add(labels, node.job_share.energy.known_joules());
  }
  for (std::size_t state = 0; state < by_state.size(); ++state) {
    nodes_.add(run + ',' + label("state", to_string(static_cast<Activity>(state))),
               by_state.at(state));
  }
  nodes_.add(run + ',' + label("state", "missing"), view.missing_nodes);
}

std::string PrometheusText::text() {
  MetricFamily build{"build_info", "The release of the server."};
  build.add(label("version", version()), 1);
  MetricFamily runs{"runs", "Runs that go on or have ended in the last five minutes, by state."};
  for (std::size_t state = 0; state < runs_by_state_.size(); ++state) {
    runs.add(label("state", to_string(static_cast<Activity>(state))), runs_by_state_.at(state));
  }
  MetricFamily left_out{"left_out", "What has no series, to keep their number bounded."};
  left_out.add(label("what", "runs"), runs_left_out_);
  left_out.add(label("what", "nodes"), nodes_left_out_);
  left_out.add(label("what", "counters"), counters_left_out_);

  std::string text;
  for (const MetricFamily* family :
       {&build, &runs, &left_out, &info_, &active_, &share_, &share_power_, &power_, &energy_,
        &estimated_, &duration_, &nodes_, &work_, &node_up_, &node_power_, &node_energy_,
        &node_share_}) {
    text += family->text();
  }
  return text;
}

}  // namespace

std::string metrics_text(RunIndex& run_index) {
  PrometheusText metrics;
  for (const RunIndex::RecentRun& run : run_index.recent()) metrics.add(run);
  return metrics.text();
}

}  // namespace jobwatt::views::live
