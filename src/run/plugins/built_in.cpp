#include "run/plugins/built_in.hpp"

#include <algorithm>
#include <ctime>
#include <set>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/text.hpp"
#include "run/plugins/payload.hpp"

namespace jobwatt::run {
namespace {

/// The words of an `arg`. Those that are never taken are reported as unknown.
class Words {
 public:
  explicit Words(std::string_view arg) {
    std::string text = lower_case(arg);
    std::ranges::replace(text, ',', ' ');
    std::ranges::replace(text, '_', '-');
    std::string_view rest = text;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) left_.emplace(word);
  }

  bool take(const std::string& word) { return left_.erase(word) > 0; }
  std::vector<std::string> left() const { return {left_.begin(), left_.end()}; }

 private:
  std::set<std::string> left_;
};

std::string local_time(WallTime time) { return format_local(time, "%Y-%m-%dT%H:%M:%S%Z"); }

std::optional<std::string> timestamp_text(const analysis::RunSummary& run, bool as_json) {
  if (!run.started) return std::nullopt;
  // Between rounds, time passes that is not measured.
  Nanos elapsed = from_seconds(run.duration_s);
  for (const analysis::NodeSummary& node : run.nodes) {
    if (node.measured.empty()) continue;
    elapsed = std::max(elapsed, node.measured.back().end - node.measured.front().begin);
  }
  const std::string start = local_time(*run.started);
  const std::string stop = local_time(*run.started + elapsed);
  if (!as_json) return fmt::format("APP_START {} APP_STOP {}", start, stop);
  Payload payload(PayloadForm::dict);
  payload.add_text("APP_START", start);
  payload.add_text("APP_STOP", stop);
  return payload.text();
}

std::string_view short_name(std::string_view host) { return host.substr(0, host.find('.')); }

}  // namespace

void add_problem(recording::PluginResult& result, const std::string& message) {
  result.problems.push_back(recording::PluginProblem{result.name, "", message}.text());
}

std::vector<std::string> built_in_plugins() {
  return {"energy", "taskstats", "timestamp", "memory", "nodeuse", "gpustat"};
}

recording::PluginResult built_in_result(const std::string& name, const std::string& arg,
                                        const analysis::RunSummary& run, bool as_json) {
  Words words(arg);
  const bool is_list = words.take("json-list");
  const bool is_dict = words.take("json-dict") || as_json || (name == "memory" && !is_list);
  const PayloadForm form = is_dict ? PayloadForm::dict : PayloadForm::list;

  recording::PluginResult result{.name = name};
  std::vector<std::string> hosts;
  if (name == "memory") {
    const bool by_zone = words.take("extended-buddy");
    std::vector<std::string> lines;
    for (const analysis::NodeSummary& node : run.nodes) {
      const auto payload = memory_payload(node, form, by_zone);
      if (!payload) continue;
      lines.push_back(payload->text());
      hosts.push_back(node.header.node.host);
    }
    if (!lines.empty()) result.output = join(lines, "\n");
  } else {
    for (const analysis::NodeSummary& node : run.nodes) hosts.push_back(node.header.node.host);
  }
  if (name == "energy") result.output = energy_payload(run, form).text();
  if (name == "taskstats")
    result.output = taskstats_payload(run, form, words.take("xpacct")).text();
  if (name == "timestamp") result.output = timestamp_text(run, as_json);
  if (name == "nodeuse") result.output = nodeuse_payload(run, form).text();
  if (name == "gpustat") result.output = gpustat_payload(run, form).text();

  result.nodes = static_cast<int>(hosts.size());
  result.missing_nodes = nodes_lacking(run, hosts);
  if (!result.output) add_problem(result, "the recording holds nothing to make it from");
  if (const std::vector<std::string> unknown = words.left(); !unknown.empty()) {
    add_problem(result, fmt::format(R"(it does not know "{}" in its arg, and goes without)",
                                    printable(join(unknown, " "))));
  }
  return result;
}

std::vector<std::string> nodes_lacking(const analysis::RunSummary& run,
                                       const std::vector<std::string>& present) {
  const std::set<std::string_view> here(present.begin(), present.end());
  std::vector<std::string> lacking;
  std::set<std::string_view> known;
  for (const analysis::NodeSummary& node : run.nodes) {
    if (!here.contains(node.header.node.host)) lacking.push_back(node.header.node.host);
    known.insert(short_name(node.header.node.host));
  }
  // A node may have staged although its recording is lost.
  const std::size_t recorded = known.size();
  for (const std::string& host : present) known.insert(short_name(host));
  const auto unknown = run.missing_nodes - static_cast<std::ptrdiff_t>(known.size() - recorded);
  if (unknown <= 0) return lacking;
  std::vector<std::string> names = expand_host_list(run.header.run.node_list);
  std::erase_if(names, [&](const std::string& name) { return known.contains(short_name(name)); });
  // The scheduler's names need not be the hosts' own.
  if (std::ssize(names) != unknown) names = {count_of(unknown, "unnamed node")};
  lacking.insert(lacking.end(), names.begin(), names.end());
  return lacking;
}

}  // namespace jobwatt::run
