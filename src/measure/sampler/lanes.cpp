#include "measure/sampler/lanes.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/units.hpp"
#include "measure/sampler/relay.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "measure/sources/parsec/segment_source.hpp"

namespace jobwatt {

Lanes::Lanes(const SamplerPlan& plan, Recorder& recorder, std::function<void()> on_progress,
             const KeepSegment& keep_segment)
    : sources_(source_context(plan.settings, plan.run.scope)),
      context_{plan.settings, recorder, after(0s), std::move(on_progress)},
      own_view_(gpu_view(sources_)) {
  sources_.cgroup = plan.cgroup;
  std::vector<Lane::Candidate> fast;
  for (const SourceType& type : source_types()) {
    if (!plan.node.measured || !source_is_wanted(plan.settings, type.name)) continue;
    const Lane::Candidate candidate{&type, [this, &type] { return type.discover(sources_); }};
    if (type.can_block) {
      entries_.emplace_back(std::vector{candidate}, context_, own_view_);
    } else {
      fast.push_back(candidate);
    }
  }
  // The site's sampler is root's, and takes nothing from a job's processes.
  if (plan.node.measured && plan.run.scope != scope::site) {
    fast.push_back({&marker_source_type, [&plan, keep_segment] {
                      return listen_for_markers(marker_address(plan), plan.settings.counters,
                                                plan.find_rank, keep_segment);
                    }});
    fast.push_back({&parsec::source_type, [&plan] {
                      return parsec::follow_segments(plan.settings.counters,
                                                     plan.run.nodes.value_or(1));
                    }});
  }
  entries_.emplace_back(std::move(fast), context_, own_view_);
}

bool Lanes::covers(const std::string& gpu_view) const {
  return std::ranges::count(entries_, gpu_view, &Entry::gpu_view) > 0;
}

void Lanes::add_relay(Connection relay, const std::string& gpu_view) {
  const std::lock_guard lock(entries_mutex_);
  entries_.emplace_back(relayed_sources(std::move(relay), context_.settings), context_, gpu_view)
      .lane.submit({.read_all = true});
}

std::vector<Gpu> Lanes::gpus(const std::string& gpu_view) const {
  const std::lock_guard lock(entries_mutex_);
  std::vector<Gpu> all;
  for (const Entry& entry : entries_) {
    if (entry.gpu_view != gpu_view) continue;
    const std::vector<Gpu> found = entry.lane.gpus();
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

Lanes::Errand Lanes::send(const Lane::Request& request, Nanos patience) {
  Errand errand{.patience = patience, .deadline = after(patience)};
  for (Entry& entry : entries_) errand.tickets.push_back(entry.lane.submit(request));
  return errand;
}

bool Lanes::is_over(const Errand& errand) {
  std::vector<Entry*> silent;
  for (std::size_t i = 0; i < errand.tickets.size(); ++i) {
    const Lane& lane = entries_[i].lane;
    if (lane.has_served(errand.tickets[i])) continue;
    // One that has hung for a while already would cost every rank and round the whole wait.
    if (!passed(errand.deadline) && lane.busy_for() < 2 * errand.patience) return false;
    silent.push_back(&entries_[i]);
  }
  for (Entry* entry : silent) {
    if (std::exchange(entry->reported, true)) continue;
    context_.recorder.note(
        Notice{"source-hung",
               fmt::format("{} did not answer within {}; the job did not wait longer",
                           entry->lane.name(), format_seconds(to_seconds(errand.patience)))});
  }
  return true;
}

}  // namespace jobwatt
