#include "measure/sampler/lane.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

namespace jobwatt {
namespace {

constexpr Lane::Ticket every_ticket = ~Lane::Ticket{0};

void serve_one(const std::vector<Lane::Request>& requests, Probe& probe) {
  for (const Lane::Request& request : requests) {
    if (request.enter) probe.source().enter(*request.enter);
    if (request.leave) probe.source().leave(*request.leave);
  }
  // Requests that came together share one reading, as far as their order allows.
  bool is_current = false;
  for (const Lane::Request& request : requests) {
    if (request.follow) {
      probe.source().follow(*request.follow);
      is_current &= !probe.measures_job();
    }
    if (request.forget) {
      if (!std::exchange(is_current, true)) probe.read();
      probe.source().forget(*request.forget);
    }
  }
  if (!is_current) probe.read();
}

}  // namespace

Lane::Lane(std::vector<Candidate> candidates, const LaneContext& context) : context_(context) {
  for (const Candidate& candidate : candidates) {
    name_ += fmt::format("{}{}", name_.empty() ? "" : ", ", candidate.type->name);
  }
  try {
    std::thread([this, wanted = std::move(candidates)] { run(wanted); }).detach();
  } catch (const std::system_error& error) {
    served_ = every_ticket;
    context.recorder.note(Notice{
        "source-lost", fmt::format("cannot start a thread for {}: {}", name_, error.what())});
  }
}

Lane::Ticket Lane::submit(const Request& request) {
  const std::lock_guard lock(mutex_);
  if (served_ == every_ticket) return 0;
  if (request.read_all || measures_job_.value_or(true)) {
    requests_.push_back(request);
    ++submitted_;
    doorbell_.ring();
  }
  return submitted_;
}

Nanos Lane::busy_for() const {
  const Deadline since = busy_since_;
  return since == Deadline::max() ? 0s : after(0s) - since;
}

std::vector<Gpu> Lane::gpus() const {
  const std::lock_guard lock(mutex_);
  return gpus_;
}

void Lane::find(const Candidate& candidate) {
  Discovery found;
  try {
    found = candidate.discover();
  } catch (const std::exception& error) {
    context_.recorder.note(Notice{"source-lost", error.what()});
  }
  // A sensor that is simply absent is no news.
  if (candidate.type->pace == Pace::energy && !found.problem.empty()) {
    if (found.source) context_.recorder.note(Notice{"sensor-partial", found.problem});
    if (!found.source && found.denied)
      context_.recorder.note(Notice{"sensor-denied", found.problem});
  }
  if (!found.source) return;
  found.source->set_alarm([this] { doorbell_.ring(); });
  const Probe& probe = probes_.emplace_back(*candidate.type, std::move(found.source),
                                            context_.settings, context_.recorder, context_.marking);
  if (probe.has_job_cpu_time()) context_.marking.subscribe([this] { doorbell_.ring(); });
  const std::vector<Gpu>& gpus = probe.source().catalog().gpus;
  const std::lock_guard lock(mutex_);
  gpus_.insert(gpus_.end(), gpus.begin(), gpus.end());
}

[[gnu::hot]] void Lane::run(const std::vector<Candidate>& candidates) {
  for (const Candidate& candidate : candidates) find(candidate);
  {
    const std::lock_guard lock(mutex_);
    measures_job_ = std::ranges::any_of(probes_, &Probe::measures_job);
  }
  for (Deadline due{}; !probes_.empty();) {
    const bool rung = doorbell_.wait_until(due);
    const Deadline now = after(0s);
    busy_since_.store(now, std::memory_order_relaxed);
    if (rung) serve_waiting();
    due = now + 1h;
    for (Probe& probe : probes_) {
      probe.read_if_due(now, context_.origin);
      due = std::min(due, probe.due());
    }
    busy_since_.store(Deadline::max(), std::memory_order_relaxed);
  }
  served_ = every_ticket;
  context_.on_progress();
}

void Lane::serve_waiting() {
  std::unique_lock lock(mutex_);
  const Ticket ticket = submitted_;
  const std::vector<Request> requests = std::exchange(requests_, {});
  lock.unlock();
  if (requests.empty()) return;
  serve(requests);
  served_ = ticket;
  context_.on_progress();
}

void Lane::serve(const std::vector<Request>& requests) {
  const bool read_all = std::ranges::any_of(requests, &Request::read_all);
  for (Probe& probe : probes_) {
    if (read_all || probe.measures_job()) serve_one(requests, probe);
  }
}

}  // namespace jobwatt
