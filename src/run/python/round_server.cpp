#include "run/python/round_server.hpp"

#include <unistd.h>

#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "measure/sources/markers/marker_source.hpp"

namespace jobwatt::run::python {

RoundServer::RoundServer(RunMembership membership, const Environment& environment,
                         std::optional<int> rounds)
    : measurement_(std::move(membership), environment),
      rounds_(rounds),
      next_round_(rounds ? -measurement_.membership().plan.settings.warmup_rounds : 0) {
  measurement_.link().read_now();
}

void RoundServer::become_parents_helper() {
  drop_descriptors_except({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  become_helper("attach");
  // A scheduler's warning goes to every process, and is the parent's to act on.
  block_all_signals();
}

void RoundServer::serve_parent() {
  const pid_t parent = ::getppid();
  greet(STDOUT_FILENO);
  // A child that the parent has forked may keep the pipe open.
  for (LineReader requests(STDIN_FILENO); !requests.has_ended() && ::getppid() == parent;) {
    wait_for(requests.fd());
    while (const auto line = requests.next(after(0s))) {
      if (!handle(*line)) return;
    }
  }
  close({.time = BootClock::now(), .lost = true});
}

Environment RoundServer::hold_markers() {
  holds_markers_ = true;
  const RunMembership& membership = measurement_.membership();
  return measure::marker_variables(measurement_.link().hold_markers(membership.execution.rank),
                                   marker_address(membership.plan));
}

void RoundServer::greet(int fd) {
  fd_ = fd;
  const RunMembership& membership = measurement_.membership();
  const std::optional<Launch>& launch = membership.launch;
  send(json_text(
      Object()
          .add("to", "greeting")
          .add("folder", membership.plan.folder.native())
          .add("recording", measurement_.link().recording().native())
          .add("program", core_program().native())
          .add("rounds", when(rounds_.has_value(), rounds_.value_or(0) - next_round_))
          .add("rank", membership.execution.rank.value_or(0))
          .add("is_first_on_node", !launch || launch->local_rank.value_or(launch->rank) == 0)
          .done()));
}

Json RoundServer::prepare(bool stop) {
  if (stop) end_run({.time = BootClock::now()});
  if (ending_) return {{"to", "prepare"}, {"round", nullptr}};
  prepared_ = BootClock::now() - 1us;  // readings are timed to the microsecond, rounded down
  measurement_.prepare(next_round_);
  return {
      {"to", "prepare"},
      {"round", next_round_},
      {"variables", (holds_markers_ ? Environment() : measurement_.marker_variables()).variables}};
}

void RoundServer::end_run(const recording::ExecutionEnd& ending) {
  if (ending_) return;
  if (next_round_ < rounds_) {
    measurement_.link().warn(
        {"rounds-stopped"_warning,
         fmt::format("stopped after {} of {} rounds", std::max(next_round_, 0), *rounds_)});
  }
  measurement_.end(ending_.emplace(ending), true);
}

bool RoundServer::handle(std::string_view line, bool stop) {
  const Json request = Json::parse(line);
  const std::string order = request.at("do");
  recording::ExecutionEnd ending{.time = Instant(Nanos(request.value("time_ns", std::int64_t{0})))};
  const auto answer = [&](const std::string& result) {
    send(fmt::format(R"({{"to":"{}","result":{}}})", order, result));
  };
  if (order == "prepare" && !is_in_round_) {
    send(json_text(prepare(stop)));
  } else if (order == "calls") {
    on_calls(request);
  } else if (order == "read") {
    measurement_.link().read_now();
    answer("null");
  } else if (order == "begin" && !std::exchange(is_in_round_, true)) {
    ++next_round_;
    measurement_.begin(ending.time);
    on_begin(prepared_);
  } else if (order == "pause" && std::exchange(is_in_round_, false)) {
    --next_round_;
    measurement_.end(ending, false);
    answer("null");
  } else if (order == "end" && std::exchange(is_in_round_, false)) {
    if (request.at("exit_code").is_number()) ending.exit_code = request.at("exit_code").get<int>();
    if (stop || request.value("is_last", false) || next_round_ == rounds_) end_run(ending);
    if (!ending_) measurement_.end(ending, false);
    answer(on_end(ending.time));
  } else if (order == "finish" && !std::exchange(is_finished_, true)) {
    end_run(ending);
    answer(on_finish(*ending_, request.value("wants_result", false)));
  } else {
    throw Error(fmt::format(R"(the request "{}" makes no sense now)", printable(order)));
  }
  return !is_finished_;
}

void RoundServer::close(const recording::ExecutionEnd& ending) {
  // What the process used is that of all rounds, and the sampler has it for this one.
  recording::ExecutionEnd of_round = ending;
  of_round.usage.reset();
  end_run(of_round);
  if (!std::exchange(is_finished_, true)) on_finish(ending, false);
}

}  // namespace jobwatt::run::python
