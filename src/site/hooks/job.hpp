#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "recording/header.hpp"

namespace jobwatt::site {

/// Values by name, as site mode's files and messages hold them.
struct KeyValues {
  std::map<std::string, std::string, std::less<>> entries;

  /// As NAME=VALUE entries that end in NUL, which no value can hold.
  std::string format() const;
  static KeyValues parse(std::string_view block) { return {Environment::parse(block).variables}; }

  bool has(std::string_view name) const { return entries.contains(name); }
  std::string text(std::string_view name, std::string_view otherwise = "") const;
  std::optional<int> integer(std::string_view name) const;
};

/// What a Prolog, an Epilog or an EpilogSlurmctld is told, under the names of the hooks' flags.
KeyValues facts_from_slurm(const Environment& environment);

/// Steps from this one on, Slurm's batch and interactive ones included, have no apid.
inline constexpr std::int64_t steps_with_apid = 999'999;

/// One attempt of a scheduler's job.
class SiteJob {
 public:
  /// Throws UsageError for what is missing or makes no sense.
  explicit SiteJob(KeyValues facts);
  /// Nothing if the file is absent or damaged.
  static std::optional<SiteJob> load(const fs::path& job_file);
  /// Throws Error.
  void save(const fs::path& job_file) const;

  /// Empty if unknown.
  std::string text(std::string_view fact) const { return facts_.text(fact); }
  std::optional<int> number(std::string_view fact) const { return facts_.integer(fact); }
  std::optional<WallTime> time(std::string_view fact) const;
  /// Sets the fact to the present time, unless it is set already.
  void stamp(const std::string& fact);

  uid_t uid() const { return uid_; }
  std::vector<std::string> nodes() const;
  /// Slurm counts a requeue before it runs the epilogs, so what they are told may be this attempt's
  /// count, or the next's. This is the other one that they may be for, if there is any.
  std::optional<SiteJob> attempt_before() const;

  /// Whether the id is its own, or that of its task, its array or its heterogeneous job.
  bool is_part_of(std::string_view id) const;

  /// Names its folders and its run: "lumi-4711-r1".
  std::string key() const;
  /// Tells it from the other jobs that are on a node now: "4711".
  std::string socket_name() const;
  std::string cmdname() const;
  recording::RunInfo run() const;
  recording::RunInfo run_of_step(std::int64_t step) const;

 private:
  KeyValues facts_;
  uid_t uid_ = 0;
};

/// A node's name as it is compared: without its domain.
std::string short_node_name(std::string_view node);

}  // namespace jobwatt::site
