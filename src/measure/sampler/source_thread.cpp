#include "measure/sampler/source_thread.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

namespace jobwatt::measure {
namespace {

constexpr SourceThread::RequestId every_request = ~SourceThread::RequestId{0};

/// Requests that came together share one reading, as far as their order allows.
void serve_one(const std::vector<SourceThread::Request>& requests, ScheduledSource& scheduled) {
  auto* const job_source = dynamic_cast<JobSource*>(&scheduled.source());
  bool has_ended = false;
  for (const SourceThread::Request& request : requests) {
    if (job_source && request.started) {
      if (std::exchange(has_ended, false)) scheduled.read(true);
      job_source->started(*request.started);
    }
    if (job_source && request.ended) job_source->ended(*request.ended);
    has_ended |= request.ended.has_value();
  }
  scheduled.read(has_ended);
}

}  // namespace

SourceThread::SourceThread(std::vector<Candidate> candidates, const SourceThreadContext& context)
    : context_(context) {
  for (const Candidate& candidate : candidates) {
    name_ += fmt::format("{}{}", name_.empty() ? "" : ", ", candidate.type->name);
  }
  try {
    std::thread([this, wanted = std::move(candidates)] { run(wanted); }).detach();
  } catch (const std::system_error& error) {
    served_ = every_request;
    context.recorder.note(
        recording::Notice{"source-lost"_warning,
                          fmt::format("cannot start a thread for {}: {}", name_, error.what())});
  }
}

SourceThread::RequestId SourceThread::submit(const Request& request) {
  const std::lock_guard lock(mutex_);
  if (served_ == every_request) return 0;
  if (request.read_all || measures_job_.value_or(true)) {
    requests_.push_back(request);
    ++submitted_;
    wake_signal_.notify();
  }
  return submitted_;
}

Nanos SourceThread::busy_for() const {
  const Deadline since = busy_since_;
  return since == Deadline::max() ? 0s : after(0s) - since;
}

std::vector<Gpu> SourceThread::gpus() const {
  const std::lock_guard lock(mutex_);
  return gpus_;
}

void SourceThread::find(const Candidate& candidate) {
  Discovery found;
  try {
    found = candidate.discover();
  } catch (const std::exception& error) {
    context_.recorder.note(recording::Notice{"source-lost"_warning, error.what()});
  }
  // A sensor that is simply absent needs no warning.
  if (candidate.type->pace == Pace::energy && !found.problem.empty()) {
    if (found.source)
      context_.recorder.note(recording::Notice{"sensor-partial"_warning, found.problem});
    if (!found.source && found.denied)
      context_.recorder.note(recording::Notice{"sensor-denied"_warning, found.problem});
  }
  if (!found.source) return;
  found.source->set_wake_callback([this] { wake_signal_.notify(); });
  const ScheduledSource& scheduled =
      sources_.emplace_back(*candidate.type, std::move(found.source), context_.settings,
                            context_.recorder, context_.marking);
  if (scheduled.has_job_cpu_time()) context_.marking.subscribe([this] { wake_signal_.notify(); });
  const std::vector<Gpu>& gpus = scheduled.source().catalog().gpus;
  const std::lock_guard lock(mutex_);
  gpus_.insert(gpus_.end(), gpus.begin(), gpus.end());
}

void SourceThread::run(const std::vector<Candidate>& candidates) {
  for (const Candidate& candidate : candidates) find(candidate);
  {
    const std::lock_guard lock(mutex_);
    measures_job_ = std::ranges::any_of(sources_, &ScheduledSource::measures_job);
  }
  for (Deadline due{}; !sources_.empty();) {
    const bool was_woken = wake_signal_.wait_until(due);
    const Deadline now = after(0s);
    busy_since_.store(now, std::memory_order_relaxed);
    if (was_woken) serve_waiting();
    due = now + 1h;
    for (ScheduledSource& scheduled : sources_) {
      scheduled.read_if_due(now, context_.origin);
      due = std::min(due, scheduled.due());
    }
    busy_since_.store(Deadline::max(), std::memory_order_relaxed);
  }
  served_ = every_request;
  context_.on_progress();
}

void SourceThread::serve_waiting() {
  std::unique_lock lock(mutex_);
  const RequestId request_id = submitted_;
  const std::vector<Request> requests = std::exchange(requests_, {});
  lock.unlock();
  if (requests.empty()) return;
  const bool read_all = std::ranges::any_of(requests, &Request::read_all);
  for (ScheduledSource& scheduled : sources_) {
    if (read_all || scheduled.measures_job()) serve_one(requests, scheduled);
  }
  served_ = request_id;
  context_.on_progress();
}

}  // namespace jobwatt::measure
