#include "run/launch/measurement.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "measure/sources/job/profile.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "run/launch/counter_export.hpp"
#include "run/launch/supervisor.hpp"

namespace jobwatt::run {

Measurement::Measurement(RunMembership membership, const Environment& environment)
    : membership_(std::move(membership)) {
  measure::SamplerPlan& plan = membership_.plan;
  if (membership_.needs_agents) {
    agents_.emplace(membership_.job, token().encode());
    if (agents_->count() == 0) {
      agents_.reset();
      plan.run.nodes.reset();
      plan.node.measured = true;
      membership_.warnings.push_back(
          this_node_only(plan.run.command, "srun could not start a sampler on each node"));
    }
  }
  if (agents_) {
    agents_->send_to_all(
        fmt::format("{} {}", watch_line::secrets, encode_sensor_secrets(plan.settings)));
  }
  plan.find_rank = rank_in;
  link_.emplace(plan, environment);
  plugins_.emplace(membership_);
  slurm_.emplace(
      membership_, agents_ ? &*agents_ : nullptr, [&] { return token().encode(); }, environment);
  round_.emplace(*link_, membership_.execution);  // so that a run with no round can end
}

RunToken Measurement::token() const {
  const measure::SamplerPlan& plan = membership_.plan;
  RunToken token = membership_.outer.value_or(
      RunToken{.folder = plan.folder,
               .run = plan.run,
               .settings = with_staging_of(membership_.plugins, plan.settings),
               .job_key = membership_.job.key(),
               .round = round_ ? execution().round : 0,
               .warmup = round_ && execution().warmup,
               .is_session = !plan.session_address.empty(),
               .wrapper = recording::ProcessIdentity::of(getpid()),
               .recording = link_ ? link_->recording().filename() : ""});
  if (membership_.launch) token.launch_id = membership_.launch->id;
  return token;
}

void Measurement::stage_before() {
  if (membership_.plugins.data.empty()) return;
  const Deadline deadline = plugins_->first_phase_deadline();
  if (agents_) agents_->send_to_all(watch_line::stage);
  plugins_->stage_before();
  while (agents_ && agents_->awaits_answers() && !passed(deadline) && !pending_termination()) {
    agents_->await_answers(after(100ms));
  }
}

void Measurement::prepare(int round) {
  if (round == 0) stage_before();
  recording::Execution next = membership_.execution;
  if (!membership_.outer) {
    next.round = std::max(round, 0);
    next.warmup = round < 0;
  }
  counter_variables_ =
      export_counters(membership_, round_.emplace(*link_, next, membership_.options));
  const Deadline deadline = after(2s);
  if (agents_) {
    agents_->send_to_all(
        fmt::format("{} {}{}", watch_line::prepare, next.round, next.warmup ? " warmup" : ""));
  }
  round_->prepare();
  for (const recording::Notice& warning : std::exchange(membership_.warnings, {}))
    link_->warn(warning);
  if (agents_) agents_->await_answers(deadline);
}

Environment Measurement::marker_variables() const {
  return measure::marker_variables(execution().key, marker_address(membership_.plan));
}

Environment Measurement::job_variables() const {
  Environment environment = marker_variables();
  environment.variables[run_variable] = token().encode();
  // After "sbatch --export=NONE", srun hands on only the variables that this one names.
  if (const std::string& names = membership_.job.exported; !names.empty()) {
    environment.variables["SLURM_EXPORT_ENV"] = (names == "NONE" ? "" : names + ',') + run_variable;
  }
  Environment more = counter_variables_;
  // Python then names its functions in a file, which the profiler reads and removes.
  if (membership_.plan.settings.profile && !Environment::current().has("PYTHONPERFSUPPORT") &&
      measure::obstacle_to_profiling({}).empty())
    more.variables["PYTHONPERFSUPPORT"] = "1";
  for (const auto& [name, value] : more.variables) {
    environment.variables[name] = value;
    if (!membership_.job.exported.empty()) environment.variables["SLURM_EXPORT_ENV"] += ',' + name;
  }
  return environment;
}

void Measurement::begin(Instant time) {
  if (agents_) agents_->send_to_all(watch_line::begin);
  round_->begin(time);
}

void Measurement::end(const recording::ExecutionEnd& ending, bool last) {
  const Deadline deadline = after(1500ms);
  if (agents_) agents_->send_to_all(last ? watch_line::finish : watch_line::end);
  round_->end(ending, last);
  if (agents_) agents_->await_answers(deadline);
  if (!last) return;
  slurm_->finish();
  if (agents_) agents_->send_to_all(watch_line::leave);
  plugins_->stage_after(ending, *link_);
}

bool Measurement::wait_for(int fd, Deadline deadline) {
  for (;;) {
    std::array<pollfd, 3> watched{
        {{fd, POLLIN}, {link_->fd(), POLLIN}, {agents_ ? agents_->fd() : -1, POLLIN}}};
    poll(watched.data(), watched.size(),
         milliseconds_until(agents_ ? std::min(deadline, agents_->due()) : deadline));
    if (watched[0].revents != 0) return true;
    if (watched[1].revents != 0) link_->handle_events();
    if (agents_) agents_->handle_events();
    if (passed(deadline)) return false;
  }
}

}  // namespace jobwatt::run
