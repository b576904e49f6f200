#include "measure/sampler/execution_table.hpp"

#include <algorithm>

#include "base/process.hpp"

namespace jobwatt::measure {
namespace {

// With the write that follows, these stay within the 2 s and 1 s for which a wrapper waits.
constexpr Nanos first_reading_timeout = 1500ms;
constexpr Nanos last_reading_timeout = 600ms;

std::optional<std::vector<std::string>> chosen_gpus(const SourceThreads& source_threads,
                                                    const message::Prepare& execution,
                                                    const Environment& environment) {
  const Environment own = gpu_variables(environment);
  if (own.variables.empty() || own.variables == execution.gpu_variables.variables)
    return std::nullopt;
  return select_gpus(source_threads.gpus(execution.gpu_view), own).devices;
}

}  // namespace

bool ExecutionTable::is_idle() const {
  return std::ranges::all_of(
      members_, [](const auto& entry) { return entry.second.request.options.only_holds_markers; });
}

bool ExecutionTable::is_enclosed(pid_t pid) const {
  const auto is_followed = [&](pid_t candidate) {
    return std::ranges::any_of(members_, [&](const auto& entry) {
      return entry.second.followed && entry.second.request.execution.pid == candidate;
    });
  };
  return std::ranges::any_of(ancestors_of(pid), is_followed);
}

SourceThreads::PendingRead ExecutionTable::prepare(const message::Prepare& request, Owner owner,
                                                   pid_t pid) {
  Member member{.request = request, .owner = owner};
  recording::Execution& execution = member.request.execution;
  const ExecutionOptions& options = request.options;
  const bool is_attached = options.target == Target::attached;
  if (options.target != Target::pid && !is_attached) execution.pid = pid;
  if (options.target == Target::parent)
    execution.pid = stat_process(pid).value_or(ProcessStat{}).parent;
  member.followed = options.target != Target::none && execution.pid > 0;
  execution.enclosed = member.followed && !members_.empty() && is_enclosed(execution.pid);

  ExecutionInfo info{.key = execution.key,
                     .is_whole_node = options.target == Target::none,
                     .is_discovered = execution.role == recording::Role::discovered,
                     .gpus_for = std::bind_front(chosen_gpus, std::cref(source_threads_), request),
                     .rank = execution.rank,
                     .has_begun = execution.begin != Instant(),
                     .counter_segment = options.counter_segment,
                     .region = options.region,
                     .enclosing = options.enclosing};
  if (member.followed) {
    info.process = {
        .pid = execution.pid,
        .device = execution.device,
        .enclosed = execution.enclosed,
        .is_wrapper = !info.is_discovered && options.target != Target::parent && !is_attached,
        .is_attached = is_attached};
  }
  const SourceThread::Request reading{.started = std::move(info), .read_all = is_idle()};
  members_.insert_or_assign(request.execution.key, std::move(member));
  return source_threads_.send(reading, first_reading_timeout);
}

SourceThreads::PendingRead ExecutionTable::read_now() {
  return source_threads_.send({.read_all = is_idle()}, first_reading_timeout);
}

recording::Execution ExecutionTable::completed(const Member& member,
                                               recording::Execution execution) {
  execution.pid = member.request.execution.pid;
  execution.enclosed = member.request.execution.enclosed;
  return execution;
}

void ExecutionTable::begin(const recording::Execution& execution) {
  const auto entry = members_.find(execution.key);
  if (entry == members_.end()) return;
  Member& member = entry->second;
  member.request.execution = completed(member, execution);
  member.begun = true;
  recorder_.note(member.request.execution);
  assign_gpus(member);
  for (auto& [key, other] : members_) {
    if (other.owner == member.owner && other.request.options.only_holds_markers) assign_gpus(other);
  }
}

SourceThreads::PendingRead ExecutionTable::end(const recording::Execution& execution) {
  SourceThread::Request reading;
  if (auto entry = members_.extract(execution.key)) {
    Member& member = entry.mapped();
    if (member.begun) {
      assign_gpus(member);
      recorder_.note(completed(member, execution));
    }
    reading.ended = execution.key;
  }
  reading.read_all = is_idle();
  return source_threads_.send(reading, last_reading_timeout);
}

SourceThreads::PendingRead ExecutionTable::lose(Owner owner) {
  std::vector<recording::Execution> orphans;
  for (const auto& [key, member] : members_) {
    if (member.owner == owner) orphans.push_back(member.request.execution);
  }
  SourceThreads::PendingRead last;
  for (recording::Execution& execution : orphans) {
    execution.end = {.time = BootClock::now(), .lost = true};
    last = end(execution);
  }
  return last;
}

void ExecutionTable::assign_gpus() {
  for (auto& [key, member] : members_) {
    if (member.begun) assign_gpus(member);
  }
}

void ExecutionTable::assign_gpus(Member& member) {
  const std::vector<Gpu> gpus = source_threads_.gpus(member.request.gpu_view);
  if (gpus.empty()) return;
  const GpuSelection selection = select_gpus(gpus, member.request.gpu_variables);
  recording::GpuUse use{.execution = member.request.execution.key};
  for (const Gpu& gpu : gpus) {
    if (std::ranges::count(selection.devices, gpu.device) == 0) continue;
    use.devices[gpu.device] += std::max(1, static_cast<int>(gpu.instance_uuids.size()));
  }
  if (use == member.gpus) return;
  member.gpus = use;
  recorder_.note(std::move(use));
  for (const std::string& warning : selection.warnings)
    recorder_.note(recording::Notice{"gpu-selection"_warning, warning});
}

}  // namespace jobwatt::measure
