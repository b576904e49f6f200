#include "site/hooks/job.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {
namespace {

constexpr std::int64_t apids_per_job = steps_with_apid + 1;

/// From a list such as "2(x3),1", which is in the order of `nodes`.
std::string cpus_on(const std::string& node, const std::vector<std::string>& nodes,
                    std::string_view counts) {
  std::ptrdiff_t before = std::ranges::find(nodes, node) - nodes.begin();
  if (before == std::ssize(nodes)) return {};
  for (const std::string_view entry : split(counts, ',')) {
    const auto times = entry.find("(x");
    before -= times == std::string_view::npos
                  ? 1
                  : parse_integer(entry.substr(times + 2, entry.size() - times - 3)).value_or(1);
    if (before < 0) return std::string(entry.substr(0, times));
  }
  return {};
}

/// Of "4711" and "88.server", but not of an array's "88[2].server", whose tasks share the number.
std::int64_t number_of_job(const std::string& id) {
  const auto number = parse_integer<std::uint32_t>(std::string_view(id).substr(0, id.find('.')));
  return number ? *number : (std::int64_t{1} << 32) + *parse_integer(digest_hex(id, 8), 16);
}

void expect_fact(const KeyValues& facts, const char* name, bool holds, std::string_view what) {
  if (holds || !facts.has(name)) return;
  throw UsageError(
      fmt::format(R"(--{} cannot be "{}"; it takes {})", name, printable(facts.text(name)), what));
}

}  // namespace

std::string KeyValues::format() const {
  std::string block;
  for (const auto& [name, value] : entries) block += fmt::format("{}={}{}", name, value, '\0');
  return block;
}

std::string KeyValues::text(std::string_view name, std::string_view otherwise) const {
  const auto found = entries.find(name);
  return std::string(found == entries.end() ? otherwise : std::string_view(found->second));
}

std::optional<int> KeyValues::integer(std::string_view name) const {
  return parse_integer<int>(text(name));
}

KeyValues facts_from_slurm(const Environment& environment) {
  constexpr auto variables = std::to_array<std::pair<const char*, const char*>>({
      {"job-id", "SLURM_JOB_ID"},
      {"cluster", "SLURM_CLUSTER_NAME"},
      {"restart", "SLURM_JOB_RESTART_COUNT"},
      {"uid", "SLURM_JOB_UID"},
      {"user", "SLURM_JOB_USER"},
      {"account", "SLURM_JOB_ACCOUNT"},
      {"partition", "SLURM_JOB_PARTITION"},
      {"job-name", "SLURM_JOB_NAME"},
      {"het-job", "SLURM_HET_JOB_ID"},
      {"nodes", "SLURM_JOB_NODELIST"},
      {"nodes", "SLURM_NODELIST"},
      {"gpus", "SLURM_JOB_GPUS"},
      {"start-time", "SLURM_JOB_START_TIME"},
  });
  KeyValues facts;
  const auto add = [&](const char* fact, const std::string& value) {
    // The latter is how Slurm says that a job has no account.
    if (!value.empty() && value != "(null)") facts.entries.try_emplace(fact, value);
  };
  for (const auto& [fact, variable] : variables) add(fact, environment.text(variable));
  add("cpus", cpus_on(environment.text("SLURMD_NODENAME"), expand_host_list(facts.text("nodes")),
                      environment.text("SLURM_JOB_CPUS_PER_NODE")));
  if (facts.has("job-id")) add("scheduler", "slurm");
  if (environment.has("SLURM_ARRAY_TASK_ID")) {
    add("array-task",
        environment.text("SLURM_ARRAY_JOB_ID") + '_' + environment.text("SLURM_ARRAY_TASK_ID"));
  }
  return facts;
}

SiteJob::SiteJob(KeyValues facts) : facts_(std::move(facts)) {
  for (const char* name : {"job-id", "uid"}) {
    if (!text(name).empty()) continue;
    throw UsageError(fmt::format("outside Slurm's prologs and epilogs, --{} is needed", name));
  }
  const auto uid = parse_integer<uid_t>(text("uid"));
  expect_fact(facts_, "uid", uid.has_value(), "a user's number");
  uid_ = uid.value_or(0);
  const auto apid = parse_integer(text("apid"));
  expect_fact(facts_, "apid", apid >= 0 && std::to_string(*apid) == text("apid"), "a whole number");
  expect_fact(facts_, "restart", number("restart") >= 0, "a whole number");
  expect_fact(facts_, "cpus", number("cpus") > 0, "a whole number above 0");
  expect_fact(facts_, "start-time", time("start-time").has_value(), "seconds since 1970");
  expect_fact(facts_, "nodes", !expand_host_list(text("nodes")).empty(), "names such as n1,n[5-8]");
  expect_fact(facts_, "cgroup", text("cgroup").starts_with('/'), "an absolute path");
  // PBS names a node once for each of its chunks.
  if (const auto once = nodes(); once.size() < expand_host_list(text("nodes")).size()) {
    facts_.entries["nodes"] = join(once, ",");
  }
}

std::optional<SiteJob> SiteJob::load(const fs::path& job_file) try {
  return SiteJob(KeyValues::parse(read_file(job_file).value_or("")));
} catch (const UsageError&) {
  return std::nullopt;
}

void SiteJob::save(const fs::path& job_file) const { replace_file(job_file, facts_.format()); }

std::optional<WallTime> SiteJob::time(std::string_view fact) const {
  const auto seconds = parse_real(text(fact));
  if (!(seconds >= 0 && seconds < 9e9)) return std::nullopt;
  return WallTime(from_seconds(*seconds));
}

void SiteJob::stamp(const std::string& fact) {
  const double now = to_seconds(std::chrono::system_clock::now().time_since_epoch());
  facts_.entries.try_emplace(fact, fmt::format("{:.6f}", now));
}

std::vector<std::string> SiteJob::nodes() const {
  std::vector<std::string> names = expand_host_list(text("nodes"));
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

std::optional<SiteJob> SiteJob::attempt_before() const {
  const int restart = number("restart").value_or(0);
  if (text("scheduler") != "slurm" || restart == 0) return std::nullopt;
  SiteJob before = *this;
  before.facts_.entries["restart"] = std::to_string(restart - 1);
  return before;
}

bool SiteJob::is_part_of(std::string_view id) const {
  const std::string own = plain_job_id(text("job-id"));
  const std::string wanted = plain_job_id(id);
  return !wanted.empty() &&
         (wanted == own || wanted == text("array-task") || wanted == text("het-job") ||
          wanted == array_job_of(text("array-task"), own));
}

std::string SiteJob::socket_name() const {
  return to_identifier(text("job-id"), 24) + (facts_.has("apid") ? "-a" + text("apid") : "");
}

std::string SiteJob::key() const {
  const std::string cluster = text("cluster").empty() ? "job" : to_identifier(text("cluster"), 16);
  const int restart = number("restart").value_or(0);
  return cluster + '-' + socket_name() + (restart > 0 ? fmt::format("-r{}", restart) : "");
}

std::string SiteJob::cmdname() const {
  return facts_.text("command", facts_.text("job-name", "N/A"));
}

recording::RunInfo SiteJob::run() const {
  recording::RunInfo run{.id = key(),
                         .name = facts_.text("job-name", "job " + text("job-id")),
                         .cluster = text("cluster"),
                         .job_id = text("job-id"),
                         .array_task = text("array-task"),
                         .restart = number("restart").value_or(0),
                         .nodes = std::max(1, static_cast<int>(nodes().size())),
                         .node_list = text("nodes"),
                         .scope = std::string(recording::scope::site),
                         .uid = uid_,
                         .apid = text("apid"),
                         .het_job = text("het-job")};
  if (facts_.has("command")) run.command = {text("command")};
  if (run.apid.empty()) run.apid = std::to_string(number_of_job(run.job_id) * apids_per_job);
  return run;
}

recording::RunInfo SiteJob::run_of_step(std::int64_t step) const {
  recording::RunInfo of_step = run();
  of_step.id += fmt::format(".{}", step);
  of_step.tags[tag_name::step] = std::to_string(step);
  of_step.apid = std::to_string(number_of_job(of_step.job_id) * apids_per_job + step + 1);
  return of_step;
}

std::string short_node_name(std::string_view node) {
  return to_identifier(node.substr(0, node.find('.')), 63);
}

}  // namespace jobwatt::site
