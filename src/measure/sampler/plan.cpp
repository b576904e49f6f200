#include "measure/sampler/plan.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "analysis/power_model/power_curve.hpp"
#include "base/error.hpp"
#include "base/git_commit.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sources/host_facts.hpp"
#include "measure/sources/markers/marker_source.hpp"

namespace jobwatt::measure {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool passes(const std::vector<std::string>& included, const std::vector<std::string>& excluded,
            const std::string& name) {
  const auto fits = [&](const std::string& pattern) { return matches(pattern, name); };
  return (included.empty() || std::ranges::any_of(included, fits)) &&
         std::ranges::none_of(excluded, fits);
}

}  // namespace

SourceContext source_context(const Settings& settings, std::string_view job_scope) {
  SourceContext context{.sysfs = settings.sysfs,
                        .procfs = settings.procfs,
                        .devfs = settings.devfs,
                        .meter_command = settings.meter_command,
                        .site_dir = settings.site_dir};
  if (job_scope == recording::scope::step) context.cgroup_scope = CgroupScope::step;
  if (job_scope == recording::scope::allocation) context.cgroup_scope = CgroupScope::job;
  return context;
}

recording::NodeInfo describe_node(const Settings& settings, recording::NodeInfo node) {
  const HostFacts facts = read_host_facts(source_context(settings));
  node.host = settings.node_name.empty() ? host_name() : settings.node_name;
  node.boot_id = facts.boot_id;
  node.kernel = facts.kernel;
  node.cpu_model = facts.cpu_model;
  node.cpus = facts.cpus;
  node.sockets = facts.sockets;
  node.memory_bytes = facts.memory_bytes;
  node.gpus_installed = facts.gpus_installed;
  node.cores = facts.cores;
  node.power_curve = analysis::power_curve_of(
      {.model = facts.cpu_model,
       .sockets = std::max(facts.sockets, 1),
       .cores = facts.cores,
       .threads = facts.cpus,
       .is_virtual = facts.is_virtual,
       .host_threads = std::max(facts.cpus, facts.sockets * facts.threads_of_socket),
       .rated_watts = facts.rated_watts,
       .limit_watts = facts.limit_watts},
      settings);
  return node;
}

recording::Header make_header(const SamplerPlan& plan) {
  recording::Header header{.version = std::string(version()),
                           .run = plan.run,
                           .node = describe_node(plan.settings, plan.node),
                           .sampler = recording::ProcessIdentity::of(getpid()),
                           .settings = format_settings(plan.settings)};
  for (const auto& [name, origin] : plan.settings.origins) header.chosen_settings.push_back(name);
  // The sampler looks for it, so that a node does so once and not once for each rank.
  apply_tags(header.run.tags, {{tag_name::commit, git_commit(plan.working_folder)}});
  apply_tags(header.run.tags, plan.settings.tags);
  return header;
}

std::string marker_address(const SamplerPlan& plan) {
  if (!plan.session_address.empty()) return plan.session_address;
  const std::string run =
      fmt::format("{} {} {}", geteuid(), plan.folder.native(), plan.settings.node_name);
  return marker_address("jw-" + digest_hex(run, 12), plan.settings.socket_dir);
}

bool source_is_wanted(const Settings& settings, std::string_view source) {
  return passes(settings.include_sources, settings.exclude_sources, std::string(source));
}

bool series_is_wanted(const Settings& settings, const recording::Series& series) {
  // Without it a restart would pass for energy.
  if (series.quantity == recording::quantity::epoch) return true;
  return passes(settings.include_series, settings.exclude_series, series.name());
}

void check_source_filters(const Settings& settings) {
  std::vector<std::string> names;
  for (const SourceType& type : sensor_types()) names.emplace_back(type.name);
  const auto check = [&](std::string_view setting, const std::vector<std::string>& patterns) {
    const bool of_series = setting.ends_with("series");
    for (const std::string& pattern : patterns) {
      const std::string source = pattern.substr(0, of_series ? pattern.find('/') : pattern.size());
      if (of_series && contains(source, "*")) continue;  // it may reach past the source's name
      const bool known =
          std::ranges::any_of(names, [&](const auto& name) { return matches(source, name); });
      if (known && (!of_series || source != pattern)) continue;
      throw UsageError(fmt::format(
          R"({}: "{}" matches no {}; did you mean "{}{}"? ("jobwatt sensors" lists them))",
          settings.origin(setting).place, pattern, of_series ? "series" : "source",
          nearest(source, names), of_series ? "/*" : ""));
    }
  };
  check("include-sources", settings.include_sources);
  check("exclude-sources", settings.exclude_sources);
  check("include-series", settings.include_series);
  check("exclude-series", settings.exclude_series);
}

Nanos reading_period(const Settings& settings, Pace pace,
                     const std::vector<recording::Series>& series) {
  Nanos period = settings.period.value_or(pace == Pace::energy ? energy_period : 1s);
  if (series.empty()) return period;
  period = std::max(period,
                    std::ranges::min(series, {}, &recording::Series::update_period).update_period);
  for (const recording::Series& each : series) {
    if (each.range <= 0 || each.limit <= 0) continue;
    const double fastest_wrap_s = static_cast<double>(each.range) * each.scale / each.limit;
    if (fastest_wrap_s / 4 < to_seconds(period)) period = from_seconds(fastest_wrap_s / 4);
  }
  // Some drivers extend a narrow counter only when it is read.
  if (pace == Pace::energy) period = std::min<Nanos>(period, 30s);
  return std::max<Nanos>(period, 1ms);
}

}  // namespace jobwatt::measure
