#include "measure/sampler/source_threads.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/units.hpp"
#include "measure/sampler/relay.hpp"

namespace jobwatt::measure {

SourceThreads::SourceThreads(const SamplerPlan& plan, Recorder& recorder,
                             std::function<void()> on_progress, const SegmentSink& keep_segment)
    : sources_(source_context(plan.settings, plan.run.scope)),
      context_{plan.settings, recorder, after(0s), std::move(on_progress)},
      own_view_(gpu_view(sources_)) {
  sources_.cgroup = plan.cgroup;
  sources_.counters = plan.settings.counters;
  sources_.nodes = plan.run.nodes.value_or(1);
  sources_.marker_address = marker_address(plan);
  sources_.find_rank = plan.find_rank;
  sources_.keep_segment = keep_segment;
  sources_.profile = plan.settings.profile;
  sources_.program = plan.run.command.empty() ? "" : plan.run.command.front();
  sources_.may_follow_tasks = plan.run.scope != recording::scope::site;
  sources_.origin = context_.origin;
  sources_.energy_period = plan.settings.period.value_or(energy_period);
  std::vector<SourceThread::Candidate> fast;
  for (const SourceType& type : source_types()) {
    if (!plan.node.measured || (plan.run.scope == recording::scope::site && !type.runs_as_root))
      continue;
    if (type.is_wanted && !type.is_wanted(sources_)) continue;
    if (type.is_sensor && !source_is_wanted(plan.settings, type.name)) continue;
    const SourceThread::Candidate candidate{&type,
                                            [this, &type] { return type.discover(sources_); }};
    if (type.can_block) {
      entries_.emplace_back(std::vector{candidate}, context_, own_view_);
    } else {
      fast.push_back(candidate);
    }
  }
  entries_.emplace_back(std::move(fast), context_, own_view_);
}

bool SourceThreads::covers(const std::string& gpu_view) const {
  return std::ranges::count(entries_, gpu_view, &Entry::gpu_view) > 0;
}

void SourceThreads::add_relay(SamplerConnection relay, const std::string& gpu_view) {
  const std::lock_guard lock(entries_mutex_);
  entries_.emplace_back(relayed_sources(std::move(relay), context_.settings), context_, gpu_view)
      .source_thread.submit({.read_all = true});
}

std::vector<Gpu> SourceThreads::gpus(const std::string& gpu_view) const {
  const std::lock_guard lock(entries_mutex_);
  std::vector<Gpu> all;
  for (const Entry& entry : entries_) {
    if (entry.gpu_view != gpu_view) continue;
    const std::vector<Gpu> found = entry.source_thread.gpus();
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

SourceThreads::PendingRead SourceThreads::send(const SourceThread::Request& request,
                                               Nanos timeout) {
  PendingRead pending{.timeout = timeout, .deadline = after(timeout)};
  for (Entry& entry : entries_) pending.request_ids.push_back(entry.source_thread.submit(request));
  return pending;
}

bool SourceThreads::is_over(const PendingRead& pending) {
  std::vector<Entry*> silent;
  for (std::size_t i = 0; i < pending.request_ids.size(); ++i) {
    const SourceThread& source_thread = entries_[i].source_thread;
    if (source_thread.has_served(pending.request_ids[i])) continue;
    // One that has hung for a while already would cost every rank and round the whole wait.
    if (!passed(pending.deadline) && source_thread.busy_for() < 2 * pending.timeout) return false;
    silent.push_back(&entries_[i]);
  }
  for (Entry* entry : silent) {
    if (std::exchange(entry->reported, true)) continue;
    context_.recorder.note(recording::Notice{
        "source-hung"_warning,
        fmt::format("{} did not answer within {}; the job did not wait longer",
                    entry->source_thread.name(), format_seconds(to_seconds(pending.timeout)))});
  }
  return true;
}

}  // namespace jobwatt::measure
