#include "analysis/cpu_share.hpp"

#include <algorithm>
#include <utility>

namespace jobwatt::analysis {
namespace {

// Less than this is the machine's own housekeeping, not other work.
constexpr double background_cpus = 0.05;
// The kernel counts CPU time in ticks of 10 ms, and rounds the node's and the job's apart.
constexpr double rounding_s = 0.03;
// In less time, such as the rest of a job's last second, other work can go unseen.
constexpr double shortest_reliable_s = 0.1;

}  // namespace

void CpuShare::configure(const recording::Header& header, const Tracks& tracks) {
  const recording::NodeInfo& node = header.node;
  if (node.allocated_cpus && node.cpus > 0) {
    allocated_part_ = std::clamp(static_cast<double>(*node.allocated_cpus) / node.cpus, 0.0, 1.0);
  }
  waits_for_steps_ = header.run.scope == recording::scope::site;
  node_cpu_ = tracks.find("cpu", recording::device_name::host, recording::quantity::cpu_time);
  job_cpu_ = tracks.find("cgroup", recording::device_name::job, recording::quantity::cpu_time);
  // The steps of an allocation are the scheduler's children. A sampler that finds them counts them.
  const bool sees_steps =
      tracks.find("process", recording::device_name::job, "processes").has_value();
  if (!job_cpu_ && (header.run.scope != recording::scope::allocation || sees_steps) &&
      header.run.scope != recording::scope::node) {
    job_cpu_ = tracks.find("process", recording::device_name::job, recording::quantity::cpu_time);
  }
}

double CpuShare::next(const Integral& node, const Integral& job, double seconds,
                      double equal_part) {
  const double idle_part = allocated_part_ < 1 ? allocated_part_ : equal_part;
  const double known_s = seconds - std::max(node.missing_s, job.missing_s);
  if (!node_cpu_ || !job_cpu_ || known_s < seconds / 2) {
    return last_part_ && equal_part == 1 ? *last_part_ : idle_part;
  }

  // Jobs that are known to share the node get no allowance for housekeeping while it is busy: their
  // parts must never exceed the whole.
  const double others = node.value - (equal_part < 1 ? 0 : job.value);
  const double allowance =
      allocated_part_ < 1 ? 0 : std::max(background_cpus * seconds, rounding_s);
  const bool is_alone = node.value <= 0 || (allowance > 0 && others <= allowance);
  const bool was_alone = std::exchange(is_alone_, is_alone);
  if (!is_alone) {
    last_part_ = std::clamp(job.value / node.value, 0.0, 1.0);
    saw_others_ = true;
  } else if (was_alone || seconds >= shortest_reliable_s) {
    last_part_ = idle_part;
  }
  return *last_part_;
}

std::string_view CpuShare::rule() const {
  if (node_cpu_ && job_cpu_ && (last_part_ || !waits_for_steps_)) return "cpu-time";
  return allocated_part_ < 1 ? "allocated-cpus" : "whole-node";
}

}  // namespace jobwatt::analysis
