#include "compat/perun/command/python_session.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/ids.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "compat/perun/files/json_file.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::compat::perun {
namespace {

run::RunMembership place_python(Settings settings, const std::vector<std::string>& command,
                                bool is_parent, const Environment& environment) {
  // Rounds are Python's to run, so each rank of a launch can have them.
  const int rounds = std::exchange(settings.rounds, 1);
  const int warmups = std::exchange(settings.warmup_rounds, 0);
  settings.this_node = true;
  run::RunMembership membership = run::place_wrapper(settings, command, environment);
  membership.plan.settings.rounds = rounds;
  membership.plan.settings.warmup_rounds = warmups;
  membership.execution.is_parent = is_parent;
  return membership;
}

}  // namespace

PythonSession::PythonSession(const Monitoring& monitoring, const std::vector<std::string>& command,
                             bool is_parent, const Environment& environment)
    : monitoring_(monitoring),
      measurement_(place_python(monitoring.settings(), command, is_parent, environment),
                   environment),
      next_round_(-monitoring.settings().warmup_rounds) {
  marker_execution_ = {.key = random_hex(16),
                       .role = recording::Role::node_only,
                       .rank = measurement_.membership().execution.rank};
  measurement_.link().prepare(marker_execution_);
}

Environment PythonSession::job_variables() const {
  return measure::marker_variables(marker_execution_.key,
                                   marker_address(measurement_.membership().plan));
}

void PythonSession::say(std::string_view text) const { write_all(socket_, text); }

void PythonSession::open(int socket) {
  socket_ = socket;
  const std::optional<run::Launch>& launch = measurement_.membership().launch;
  const Json greeting = Object()
                            .add("program", core_program().native())
                            .add("recording", measurement_.link().recording().native())
                            .add("rounds", monitoring_.settings().rounds - next_round_)
                            .add("rank", measurement_.membership().execution.rank.value_or(0))
                            .add("feeds", !launch || launch->local_rank.value_or(launch->rank) == 0)
                            .done();
  say(json_text(greeting, {.is_ascii = true}) + '\n');
}

void PythonSession::begin_round(bool stop) {
  if (stop && !ending_) end_round({.time = BootClock::now()}, true);
  if (ending_) {
    say("{\"round\":null}\n");
    return;
  }
  measurement_.prepare(next_round_);
  measurement_.begin();
  in_round_ = true;
  say(fmt::format("{{\"round\":{}}}\n", next_round_++));
}

void PythonSession::end_round(const recording::ExecutionEnd& ending, bool last) {
  // Only an execution can leave, be it one that never began.
  if (!std::exchange(in_round_, false)) measurement_.prepare(next_round_);
  if (last) {
    const int rounds = monitoring_.settings().rounds;
    if (next_round_ < rounds) {
      measurement_.link().warn(
          {"rounds-stopped"_warning,
           fmt::format("stopped after {} of {} rounds", std::max(next_round_, 0), rounds)});
    }
    measurement_.link().end(marker_execution_, false);
    ending_ = ending;
  }
  measurement_.end(ending, last);
}

void PythonSession::take_calls(std::string_view line) {
  const Json entry = Json::parse(line);
  if (!calls_) calls_.emplace();
  Calls& calls = (*calls_)[entry.at(0).get<std::size_t>()][entry.at(2).get<std::string>()]
                          [entry.at(1).get<int>()];
  for (const Json& edge : entry.at(3)) calls.edges.push_back(edge.get<double>());
  calls.count = calls.edges.size() / 2;
}

void PythonSession::finish(bool wants_run) {
  concluded_ = true;
  const std::optional<Node> run = monitoring_.conclude(
      measurement_, ending_.value_or(recording::ExecutionEnd()), std::move(calls_));
  std::string text;
  if (run && wants_run) {
    write_json(*run, [&](std::string_view piece) { text += piece; });
  }
  say(fmt::format("{{\"run\":{}}}\n", text.empty() ? "null" : text));
}

bool PythonSession::handle_command(std::string_view line, bool stop) {
  const std::string_view order = take_word(line);
  if (order == "begin" && !in_round_) {
    begin_round(stop);
  } else if (order == "end" && in_round_) {
    const std::optional<std::int64_t> stamp = parse_integer(take_word(line));
    const recording::ExecutionEnd ending{.time = stamp ? Instant(Nanos(*stamp)) : BootClock::now(),
                                         .exit_code = parse_integer<int>(take_word(line))};
    end_round(ending,
              stop || take_word(line) == "last" || next_round_ == monitoring_.settings().rounds);
  } else if (order == "calls") {
    take_calls(line);
  } else if (order == "finish" && ending_ && !concluded_) {
    finish(take_word(line) == "run");
  }
  return !concluded_;
}

void PythonSession::close(const recording::ExecutionEnd& ending) {
  if (!ending_) {
    // What the process used is that of all rounds, and the sampler has it for this one.
    recording::ExecutionEnd of_round = ending;
    of_round.usage.reset();
    end_round(of_round, true);
  }
  if (!std::exchange(concluded_, true)) monitoring_.conclude(measurement_, ending);
}

}  // namespace jobwatt::compat::perun
