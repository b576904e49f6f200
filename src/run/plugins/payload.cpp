#include "run/plugins/payload.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::run {
namespace {

void flag_gaps(Payload& payload, const analysis::RunSummary& run, bool lacks_more = false) {
  payload.flag("incomplete",
               lacks_more || run.state != analysis::State::finished || run.missing_nodes > 0);
  if (run.missing_nodes > 0) payload.add("missing_nodes", run.missing_nodes);
}

/// The CPU time of the wrappers' descendants that nobody waited for.
double unreaped_s(const analysis::NodeSummary& node, double seen_s) {
  constexpr double tick_s = 0.01;
  double rest_s = -seen_s;
  for (const analysis::ExecutionSummary& execution : node.executions) {
    if (execution.usage && !execution.warmup && !execution.enclosed)
      rest_s += execution.usage->cpu_s;
  }
  return rest_s < tick_s ? 0 : rest_s;
}

/// The CPU time, in microseconds, of processes that no wrapper saw end.
std::int64_t unsplit_time(const analysis::NodeSummary& node) {
  if (!node.usage) return 0;
  const double seen_s = node.tasks ? node.tasks->usage().cpu_s : 0;
  const double rest_s = node.usage->cpu_s - seen_s;
  const std::string& scope = node.header.run.scope;
  const bool saw_all = node.state == analysis::State::finished &&
                       (scope == recording::scope::processes || scope == recording::scope::step);
  if (node.tasks && saw_all) return std::llround(unreaped_s(node, seen_s) * 1e6);
  // A cgroup also holds the scheduler's helpers, and ours.
  const bool is_noise = node.tasks && rest_s < std::max(0.25, 0.05 * seen_s);
  return is_noise ? 0 : std::llround(rest_s * 1e6);
}

/// The steps of an allocation are the scheduler's children, so they may have gone unseen.
bool may_miss_steps(const analysis::NodeSummary& node) {
  return node.header.run.scope == recording::scope::allocation &&
         node.find_series("cgroup/job/cpu-time") == nullptr &&
         node.find_series("process/job/processes") == nullptr &&
         std::ranges::count(node.executions, recording::Role::nested,
                            &analysis::ExecutionSummary::role) == 0;
}

/// For each order, the free memory in blocks of at least that order.
std::vector<std::string> free_percentages(const std::vector<std::int64_t>& blocks,
                                          std::int64_t page_bytes, std::int64_t boot_kib) {
  std::vector<std::string> percentages(blocks.size());
  double bytes = 0;
  for (std::size_t order = blocks.size(); order-- > 0;) {
    bytes += std::ldexp(static_cast<double>(blocks[order]) * static_cast<double>(page_bytes),
                        static_cast<int>(order));
    percentages[order] = fmt::format("{:.2f}", bytes / 1024 / static_cast<double>(boot_kib) * 100);
  }
  return percentages;
}

void add_free_blocks(Payload& payload, const recording::MemoryState& memory, std::int64_t boot_kib,
                     bool by_zone) {
  std::vector<std::int64_t> all;
  for (const auto& [zone, blocks] : memory.free_blocks) {
    all.resize(std::max(all.size(), blocks.size()));
    for (std::size_t order = 0; order < blocks.size(); ++order) all[order] += blocks[order];
    if (by_zone) payload.add(zone, free_percentages(blocks, memory.page_bytes, boot_kib));
  }
  if (!all.empty())
    payload.add("%_of_boot_mem", free_percentages(all, memory.page_bytes, boot_kib));
}

Payload numbers_of(const std::map<std::string, std::int64_t>& numbers, PayloadForm form,
                   std::initializer_list<const char*> keys) {
  Payload payload(form);
  for (const char* key : keys) {
    if (numbers.contains(key)) payload.add(key, numbers.at(key));
  }
  return payload;
}

}  // namespace

std::string Payload::quoted(std::string_view text) const {
  std::string safe(text);
  for (char& c : safe) {
    if (c <= ' ' || c > '~' || contains("\"'\\,[]{}", {&c, 1})) c = '_';
  }
  return fmt::format("{0}{1}{0}", is_dict() ? '"' : '\'', safe);
}

void Payload::add_formatted(std::string_view key, const std::string& value) {
  entries_.push_back(quoted(key) + (is_dict() ? ": " : ", ") + value);
}

void Payload::add(std::string_view key, std::int64_t number) {
  add_formatted(key, std::to_string(number));
}

void Payload::add_rounded(std::string_view key, double number) { add(key, std::llround(number)); }

void Payload::add_text(std::string_view key, std::string_view text) {
  add_formatted(key, quoted(text));
}

void Payload::add(std::string_view key, const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(quoted(text));
  add_formatted(key, '[' + join(items, ", ") + ']');
}

void Payload::add(std::string_view key, const Payload& inner) { add_formatted(key, inner.text()); }

void Payload::flag(std::string_view key, bool holds) {
  if (holds) add(key, 1);
}

std::string Payload::text() const {
  return (is_dict() ? '{' : '[') + join(entries_, ", ") + (is_dict() ? '}' : ']');
}

Payload energy_payload(const analysis::RunSummary& run, PayloadForm form) {
  Payload payload(form);
  // Records are added up, so jobs that share a node must not each claim all of it.
  const analysis::Energy& used = run.share.available() ? run.share : run.energy;
  if (used.available()) payload.add_rounded("energy_used", used.joules);
  if (payload.is_dict()) payload.add("nodes", std::ssize(run.nodes));
  if (!used.available()) {
    payload.flag("unavailable", true);
    return payload;
  }
  const bool is_shared = std::llround(used.joules) < std::llround(run.energy.joules);
  if (payload.is_dict() && !is_shared) {
    const auto add_part = [&](const char* key, const analysis::Energy& part) {
      if (part.available()) payload.add_rounded(key, part.joules);
    };
    add_part("accel_energy_used", run.split.gpu);
    add_part("cpu_energy_used", run.split.cpu);
    add_part("memory_energy_used", run.split.dram);
  }
  payload.flag("estimated", used.estimated);
  if (used.estimated) payload.add_rounded("estimated_energy", used.estimated_joules);
  if (used.covers != analysis::covers_node) {
    payload.flag("partial_node", true);
    for (const std::string& part : analysis::coverage_names(used.covers))
      payload.flag("covers_" + part, true);
  }
  payload.flag("shared_node", is_shared);
  if (is_shared) payload.add_rounded("energy_with_others", run.energy.joules);
  const bool has_gap = used.missing_s > std::min(1.0, 0.01 * run.duration_s);
  if (has_gap) payload.add_rounded("missing_seconds", std::ceil(used.missing_s));
  flag_gaps(payload, run,
            has_gap || !std::ranges::all_of(run.nodes, &analysis::Energy::available,
                                            &analysis::NodeSummary::energy));
  return payload;
}

Payload taskstats_payload(const analysis::RunSummary& run, PayloadForm form, bool extended) {
  Payload payload(form);
  if (!run.usage) {
    payload.flag("unavailable", true);
    return payload;
  }
  recording::TaskTotals totals;
  std::int64_t unsplit_us = 0;
  bool lacks_some = false;
  for (const analysis::NodeSummary& node : run.nodes) {
    const recording::Usage sampled = node.usage.value_or(recording::Usage{});
    totals.add(node.tasks.value_or(recording::TaskTotals{.max_rss_bytes = sampled.max_rss_bytes,
                                                         .read_bytes = sampled.read_bytes,
                                                         .written_bytes = sampled.written_bytes}));
    unsplit_us += unsplit_time(node);
    // A site sees every step, so a node without one has run nothing.
    lacks_some |=
        (!node.tasks && node.header.run.scope != recording::scope::site) || may_miss_steps(node);
  }
  payload.add("utime", totals.user_us + unsplit_us);
  payload.add("stime", totals.system_us);
  payload.add("max_rss", totals.max_rss_bytes / 1024);
  payload.add("rchar", totals.read_bytes);
  payload.add("wchar", totals.written_bytes);
  payload.add("exitcode:signal", std::vector(totals.endings.begin(), totals.endings.end()));
  payload.add("core", totals.dumped_core ? 1 : 0);
  if (extended) {
    if (run.started) payload.add("btime", run.started->time_since_epoch() / 1s);
    payload.add_rounded("etime", run.duration_s * 1e6);
    payload.add("minfault", totals.minor_faults);
    payload.add("majfault", totals.major_faults);
  }
  if (unsplit_us > 0) payload.add("unsplit_time", unsplit_us);
  flag_gaps(payload, run, lacks_some || unsplit_us > 0);
  return payload;
}

Payload gpustat_payload(const analysis::RunSummary& run, PayloadForm form) {
  double most_bytes = 0;
  double all_bytes = 0;
  double busy_s = 0;
  bool lacks_some = run.gpus_allocated > run.gpus_read;
  for (const analysis::NodeSummary& node : run.nodes) {
    for (const analysis::DeviceSummary& gpu : node.devices) {
      if (!gpu.claimed) continue;
      const analysis::SeriesSummary* memory =
          node.find_series(gpu.device, recording::quantity::memory);
      const analysis::SeriesSummary* busy =
          node.find_series(gpu.device, recording::quantity::utilisation);
      const double bytes = memory ? memory->peak.value_or(memory->value / memory->known_s) : 0;
      most_bytes = std::max(most_bytes, bytes);
      all_bytes += bytes;
      busy_s += busy ? busy->value / 100 : 0;
      lacks_some |= memory == nullptr || busy == nullptr;
    }
  }
  Payload payload(form);
  payload.add_rounded("maxmem", most_bytes);
  payload.add_rounded("summem", all_bytes);
  payload.add_rounded("gpusecs", busy_s);
  flag_gaps(payload, run,
            lacks_some || std::ranges::count(run.warnings, "gpus-unread"_warning,
                                             &analysis::Warning::code) > 0);
  return payload;
}

Payload nodeuse_payload(const analysis::RunSummary& run, PayloadForm form) {
  std::vector<std::string> hosts;
  hosts.reserve(run.nodes.size());
  for (const analysis::NodeSummary& node : run.nodes) hosts.push_back(node.header.node.host);
  Payload payload(form);
  payload.add("nodes", std::ssize(hosts));
  payload.add("nids", hosts);
  flag_gaps(payload, run);
  return payload;
}

std::optional<Payload> memory_payload(const analysis::NodeSummary& node, PayloadForm form,
                                      bool by_zone) {
  if (!node.memory) return std::nullopt;
  const auto& kib = node.memory->kib;
  const auto crays_or = [&](const char* crays, const char* other) {
    return kib.find(kib.contains(crays) ? crays : other);
  };
  Payload payload(form);
  if (const auto free = crays_or("current_freemem", "MemFree"); free != kib.end()) {
    payload.add("current_freemem", free->second);
  }
  payload.add("meminfo", numbers_of(kib, form,
                                    {"Active(anon)", "Inactive(anon)", "Active(file)",
                                     "Inactive(file)", "Slab"}));
  for (const auto& [size, pages] : node.memory->huge_pages) {
    payload.add(size, numbers_of(pages, form, {"nr", "free", "resv", "surplus"}));
  }
  if (const auto boot = crays_or("boot_freemem", "MemTotal");
      boot != kib.end() && boot->second > 0) {
    add_free_blocks(payload, *node.memory, boot->second, by_zone);
    payload.add("boot_freemem", boot->second);
  }
  payload.add_text("nid", node.header.node.host);
  return payload;
}

}  // namespace jobwatt::run
