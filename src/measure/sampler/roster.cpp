#include "measure/sampler/roster.hpp"

#include <algorithm>

#include "base/process.hpp"

namespace jobwatt {
namespace {

// With the write that follows, these stay within the 2 s and 1 s for which a wrapper waits.
constexpr Nanos first_reading_patience = 1500ms;
constexpr Nanos last_reading_patience = 600ms;

std::optional<std::vector<std::string>> chosen_gpus(const Lanes& lanes,
                                                    const message::Prepare& stay,
                                                    const Environment& environment) {
  const Environment own = gpu_variables(environment);
  if (own.variables.empty() || own.variables == stay.gpu_variables.variables) return std::nullopt;
  return select_gpus(lanes.gpus(stay.gpu_view), own).devices;
}

}  // namespace

bool Roster::is_idle() const {
  return std::ranges::all_of(members_,
                             [](const auto& entry) { return entry.second.only_holds_markers(); });
}

bool Roster::is_enclosed(pid_t pid) const {
  const auto is_followed = [&](pid_t candidate) {
    return std::ranges::any_of(members_, [&](const auto& entry) {
      return entry.second.followed && entry.second.request.stay.pid == candidate;
    });
  };
  return std::ranges::any_of(ancestors_of(pid), is_followed);
}

Lanes::Errand Roster::prepare(const message::Prepare& request, Owner owner, pid_t pid) {
  Member member{.request = request, .owner = owner};
  Stay& stay = member.request.stay;
  if (stay.role != Role::found && !stay.names_pid) stay.pid = pid;
  if (stay.is_parent) stay.pid = stat_process(pid).value_or(ProcessStat{}).parent;
  member.followed = stay.role != Role::watch && stay.pid > 0;
  stay.enclosed = member.followed && !members_.empty() && is_enclosed(stay.pid);

  Lane::Request order{.read_all = is_idle()};
  if (member.followed) {
    order.follow = {.pid = stay.pid,
                    .device = stay.device,
                    .enclosed = stay.enclosed,
                    .is_wrapper = stay.role != Role::found && !stay.is_parent};
  }
  if (stay.role != Role::found) {
    order.enter = {.key = stay.key,
                   .pid = member.followed ? stay.pid : 0,
                   .is_watch = stay.role == Role::watch,
                   .gpus_for = std::bind_front(chosen_gpus, std::cref(lanes_), request),
                   .rank = stay.rank,
                   .has_begun = stay.begin != Instant(),
                   .parsec_segment = stay.parsec_segment};
  }
  members_.insert_or_assign(request.stay.key, std::move(member));
  return lanes_.send(order, first_reading_patience);
}

Stay Roster::completed(const Member& member, Stay stay) {
  stay.pid = member.request.stay.pid;
  stay.enclosed = member.request.stay.enclosed;
  return stay;
}

void Roster::begin(const Stay& stay) {
  const auto entry = members_.find(stay.key);
  if (entry == members_.end()) return;
  Member& member = entry->second;
  member.request.stay = completed(member, stay);
  member.begun = true;
  recorder_.note(member.request.stay);
  assign_gpus(member);
  for (auto& [key, other] : members_) {
    if (other.owner == member.owner && other.only_holds_markers()) assign_gpus(other);
  }
}

Lanes::Errand Roster::end(const Stay& stay) {
  Lane::Request order;
  if (auto entry = members_.extract(stay.key)) {
    Member& member = entry.mapped();
    if (member.begun) {
      assign_gpus(member);
      recorder_.note(completed(member, stay));
    }
    if (member.followed) order.forget = member.request.stay.pid;
    order.leave = stay.key;
  }
  order.read_all = is_idle();
  return lanes_.send(order, last_reading_patience);
}

Lanes::Errand Roster::lose(Owner owner) {
  std::vector<Stay> orphans;
  for (const auto& [key, member] : members_) {
    if (member.owner == owner) orphans.push_back(member.request.stay);
  }
  Lanes::Errand last;
  for (Stay& stay : orphans) {
    stay.end = {.time = BootClock::now(), .lost = true};
    last = end(stay);
  }
  return last;
}

void Roster::assign_gpus() {
  for (auto& [key, member] : members_) {
    if (member.begun) assign_gpus(member);
  }
}

void Roster::assign_gpus(Member& member) {
  const std::vector<Gpu> gpus = lanes_.gpus(member.request.gpu_view);
  if (gpus.empty()) return;
  const GpuSelection selection = select_gpus(gpus, member.request.gpu_variables);
  GpuUse use{.stay = member.request.stay.key};
  for (const Gpu& gpu : gpus) {
    if (std::ranges::count(selection.devices, gpu.device) == 0) continue;
    use.devices[gpu.device] += std::max(1, static_cast<int>(gpu.instance_uuids.size()));
  }
  if (use == member.gpus) return;
  member.gpus = use;
  recorder_.note(std::move(use));
  for (const std::string& doubt : selection.doubts) recorder_.note(Notice{"gpu-selection", doubt});
}

}  // namespace jobwatt
