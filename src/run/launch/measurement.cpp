#include "run/launch/measurement.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "run/launch/parsec_export.hpp"
#include "run/launch/supervisor.hpp"

namespace jobwatt {

Measurement::Measurement(Placement placement, const Environment& environment)
    : placement_(std::move(placement)) {
  SamplerPlan& plan = placement_.plan;
  if (placement_.needs_watchers) {
    watchers_.emplace(placement_.job, token().encode());
    if (watchers_->count() == 0) {
      watchers_.reset();
      plan.run.nodes.reset();
      plan.node.measured = true;
      placement_.warnings.push_back(
          this_node_only(plan.run.command, "srun could not start a sampler on each node"));
    }
  }
  if (watchers_) {
    watchers_->tell_all(
        fmt::format("{} {}", watch_line::secrets, encode_sensor_secrets(plan.settings)));
  }
  plan.find_rank = rank_in;
  link_.emplace(plan, environment);
  plugins_.emplace(placement_);
}

RunToken Measurement::token() const {
  const SamplerPlan& plan = placement_.plan;
  RunToken token = placement_.outer.value_or(
      RunToken{.folder = plan.folder,
               .run = plan.run,
               .settings = with_staging_of(placement_.plugins, plan.settings),
               .job_key = placement_.job.key(),
               .round = stay_.round,
               .warmup = stay_.warmup,
               .wrapper = ProcessIdentity::of(getpid()),
               .recording = link_ ? link_->recording().filename() : ""});
  if (placement_.launch) token.launch_id = placement_.launch->id;
  return token;
}

void Measurement::stage_before() {
  if (placement_.plugins.data.empty()) return;
  const Deadline deadline = plugins_->first_phase_deadline();
  if (watchers_) watchers_->tell_all(watch_line::stage);
  plugins_->stage_before();
  while (watchers_ && watchers_->awaits_answers() && !passed(deadline) && !pending_termination()) {
    watchers_->await_answers(after(100ms));
  }
}

void Measurement::prepare(int round) {
  if (round == 0) stage_before();
  stay_ = placement_.stay;
  stay_.key = random_hex(16);
  if (!placement_.outer) {
    stay_.round = std::max(round, 0);
    stay_.warmup = round < 0;
  }
  parsec::Export exported = parsec_export(placement_, stay_);
  stay_.parsec_segment = std::move(exported.segment);
  parsec_variables_ = std::move(exported.variables);
  const Deadline deadline = after(2s);
  if (watchers_) {
    watchers_->tell_all(
        fmt::format("{} {}{}", watch_line::prepare, stay_.round, stay_.warmup ? " warmup" : ""));
  }
  link_->prepare(stay_);
  for (const Notice& warning : std::exchange(placement_.warnings, {})) link_->warn(warning);
  if (watchers_) watchers_->await_answers(deadline);
}

Environment Measurement::job_variables() const {
  Environment environment = marker_variables(stay_.key, marker_address(placement_.plan));
  environment.variables[run_variable] = token().encode();
  // After "sbatch --export=NONE", srun hands on only the variables that this one names.
  if (const std::string& names = placement_.job.exported; !names.empty()) {
    environment.variables["SLURM_EXPORT_ENV"] = (names == "NONE" ? "" : names + ',') + run_variable;
  }
  for (const auto& [name, value] : parsec_variables_.variables) {
    environment.variables[name] = value;
    if (!placement_.job.exported.empty()) environment.variables["SLURM_EXPORT_ENV"] += ',' + name;
  }
  return environment;
}

void Measurement::begin() {
  if (watchers_) watchers_->tell_all(watch_line::begin);
  stay_.begin = BootClock::now();
  link_->begin(stay_);
}

void Measurement::end(const StayEnd& ending, bool last) {
  const Deadline deadline = after(1500ms);
  if (watchers_) watchers_->tell_all(last ? watch_line::finish : watch_line::end);
  stay_.end = ending;
  link_->end(stay_, last);
  if (watchers_) watchers_->await_answers(deadline);
  if (last) plugins_->stage_after(ending, *link_);
}

bool Measurement::wait_for(int fd, Deadline deadline) {
  for (;;) {
    std::array<pollfd, 3> watched{
        {{fd, POLLIN}, {link_->fd(), POLLIN}, {watchers_ ? watchers_->fd() : -1, POLLIN}}};
    poll(watched.data(), watched.size(),
         milliseconds_until(watchers_ ? std::min(deadline, watchers_->due()) : deadline));
    if (watched[0].revents != 0) return true;
    if (watched[1].revents != 0) link_->attend();
    if (watchers_) watchers_->attend();
    if (passed(deadline)) return false;
  }
}

}  // namespace jobwatt
