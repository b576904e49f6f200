#include "measure/sampler/sampler_link.hpp"

#include <csignal>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "measure/sampler/relay.hpp"
#include "measure/sampler/sampler.hpp"

namespace jobwatt::measure {
namespace {

constexpr Nanos ready_timeout = 2s;
constexpr Nanos finish_timeout = 1s;
// A sampler that keeps dying is not worth the job's time.
constexpr int max_replacements = 5;

}  // namespace

SamplerLink::SamplerLink(SamplerPlan plan, const Environment& environment)
    : plan_(std::move(plan)),
      gpu_variables_(
          job_gpu_variables(source_context(plan_.settings), environment, plan_.run.command)),
      gpu_view_(gpu_view(source_context(plan_.settings))) {
  elect();
}

void SamplerLink::elect() try {
  sampler_.reset();
  SocketName::Election election = sampler_socket_name(plan_).elect();
  connection_ = std::move(election.winner);
  if (connection_.is_open()) {
    offer_relay();
    return;
  }
  if (election.problem != 0 && !plan_.settings.socket_dir.empty()) {
    print_message(cannot("make a socket in", plan_.settings.socket_dir, election.problem));
  }
  // Without a listener the sampler is private. Analysis still counts the node only once.
  auto ends = SamplerConnection::pair();
  const auto body = [&] {
    run_sampler(plan_, std::move(election.listener), std::move(ends.second));
  };
  if (!spawn_detached("sampler", {election.listener.get(), ends.second.fd()}, body)) {
    throw Error(cannot("start", "the sampler"));
  }
  connection_ = std::move(ends.first);
} catch (const Error& error) {
  connection_ = {};
  print_message(fmt::format("{}; THE JOB RUNS UNMEASURED", error.what()));
}

void SamplerLink::offer_relay() {
  if (gpu_view_.empty()) return;
  SamplerConnection relay = sampler_socket_name(plan_).connect();
  if (!relay.peer_is_same_user() || !relay.send(message::OfferRelay{gpu_view_})) return;
  const auto reply = relay.receive(after(ready_timeout / 4));
  const auto* answer = reply ? std::get_if<message::RelayAnswer>(&*reply) : nullptr;
  // Without an answer the sampler is only slow, and the relay ends if it is not wanted.
  if (!relay.is_open() || (answer && !answer->accepted)) return;
  spawn_detached("relay", {relay.fd()},
                 [&] { serve_relay(std::move(relay), source_context(plan_.settings)); });
}

const message::Prepare& SamplerLink::open(const recording::Execution& execution,
                                          const ExecutionOptions& options) {
  return open_executions_[execution.key].request = {execution, options, gpu_variables_, gpu_view_};
}

void SamplerLink::request_until_ready(const SamplerMessage& request, const std::string& key) {
  const Deadline deadline = after(ready_timeout);
  while (connection_.is_open()) {
    connection_.send(request);
    if (await(key, false, deadline)) return;
    if (connection_.is_open()) {
      print_message(
          "the sampler is not ready after 2 s; the job starts without it, and may go unmeasured");
      return;
    }
    // The sampler was exiting as we connected.
    if (passed(deadline) || ++replacements_ > max_replacements) {
      print_message("the sampler ends as soon as it starts; THE JOB RUNS UNMEASURED");
      return;
    }
    elect();
  }
}

void SamplerLink::read_now() { request_until_ready(message::ReadNow{}, ""); }

std::string SamplerLink::hold_markers(std::optional<int> rank) {
  ExecutionHandle holder(*this, {.role = recording::Role::node_only, .rank = rank},
                         {.only_holds_markers = true});
  holder.prepare();
  return held_markers_ = holder.execution().key;
}

void SamplerLink::end(const recording::Execution& execution, bool leaving) {
  handle_events();
  wake_if_stopped();
  if (leaving && !held_markers_.empty()) connection_.send(message::End{{.key = held_markers_}});
  connection_.send(message::End{execution, leaving});
  open_executions_.erase(execution.key);
  if (!connection_.is_open() || execution.role == recording::Role::discovered) return;
  has_answered_ = await(execution.key, true, after(finish_timeout));
  kept_segments_.forget(execution.key);
  if (!has_answered_) {
    print_message(
        connection_.is_open()
            ? "the sampler has not finished after 1 s, so the end of the run may be missing"
            : "the sampler died as the job ended, so the end of the run may be missing");
  }
  if (leaving) {
    connection_ = {};
  } else if (!connection_.is_open()) {
    elect();
  }
}

void SamplerLink::warn(const recording::Notice& notice) {
  print_message(notice.message);
  note(notice);
}

void SamplerLink::wake_if_stopped() {
  if (!sampler_ || sampler_->alive() != true) return;
  if (stat_process(sampler_->pid).value_or(ProcessStat{}).state != 'T') return;
  warn({"sampler-stopped"_warning,
        "THE SAMPLER WAS STOPPED while the job ran; readings are missing"});
  kill(sampler_->pid, SIGCONT);
}

bool SamplerLink::await(const std::string& key, bool for_done, Deadline deadline) {
  while (const auto message = take(deadline)) {
    const auto* ready = std::get_if<message::Ready>(&*message);
    const auto* done = std::get_if<message::Done>(&*message);
    if (for_done ? done && done->execution == key : ready && ready->execution == key) {
      left_others_ = done != nullptr && !done->finished;
      // Its end of the socket closes as it exits.
      if (done && done->finished) connection_.receive(deadline);
      return true;
    }
  }
  return false;
}

std::optional<SamplerMessage> SamplerLink::take(Deadline deadline) {
  Descriptor attached;
  std::optional<SamplerMessage> message = connection_.receive(deadline, &attached);
  if (!message) return std::nullopt;
  if (const auto* notice = std::get_if<recording::Notice>(&*message)) {
    // Samplers that cannot start all give the same reason.
    if (std::exchange(last_notice_, notice->message) != notice->message)
      print_message(notice->message);
  } else if (const auto* ready = std::get_if<message::Ready>(&*message)) {
    sampler_ = ready->sampler;
    recording_ = ready->recording;
    kept_segments_.hand_over(ready->execution, marker_address(plan_));
  } else if (const auto* segment = std::get_if<message::KeepSegment>(&*message)) {
    kept_segments_.keep({segment->owner, std::move(attached)});
  } else if (const auto* done = std::get_if<message::Done>(&*message)) {
    rescued_to_ = done->rescued_to;
    if (done->packed_summary.empty()) return message;
    if (auto summary = analysis::unpack_summary(done->packed_summary)) {
      unstored_ = {{.path = recording_}, std::move(*summary)};
    }
  }
  return message;
}

void SamplerLink::handle_events() {
  if (!connection_.is_open()) return;
  while (take(after(0s))) continue;
  if (connection_.is_open()) return;
  if (++replacements_ > max_replacements) {
    print_message("THE SAMPLER DIED AGAIN; the rest of the job runs unmeasured");
    return;
  }
  elect();
  warn({"sampler-died"_warning,
        "THE SAMPLER DIED while the job ran; a new one took over, but the readings and markers of "
        "its last second are missing"});
  for (const auto& [key, open] : open_executions_) {
    connection_.send(open.request);
    if (open.has_begun) connection_.send(message::Begin{open.request.execution});
  }
}

ExecutionHandle::ExecutionHandle(SamplerLink& link, recording::Execution execution,
                                 ExecutionOptions options)
    : link_(&link), execution_(std::move(execution)), options_(std::move(options)) {
  execution_.key = random_hex(16);
  if (execution_.role == recording::Role::node_only) options_.target = Target::none;
}

void ExecutionHandle::prepare_by(Deadline deadline) {
  link_->connection_.send(link_->open(execution_, options_));
  link_->await(execution_.key, false, deadline);
}

void ExecutionHandle::begin(Instant time) {
  execution_.begin = time;
  const bool is_prepared = link_->open_executions_.contains(execution_.key);
  const message::Prepare& request = link_->open(execution_, options_);
  if (!is_prepared) link_->connection_.send(request);
  link_->open_executions_[execution_.key].has_begun = true;
  link_->connection_.send(message::Begin{execution_});
}

void ExecutionHandle::end(const recording::ExecutionEnd& ending, bool leaving) {
  execution_.end = ending;
  link_->end(execution_, leaving);
}

}  // namespace jobwatt::measure
