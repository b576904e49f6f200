#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "site/accounting/account/ingest.hpp"
#include "site/accounting/account/usage_report.hpp"

namespace jobwatt::cli {
namespace {

int show_account(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  const site::AccountPlace place = site::AccountPlace::of(settings);
  site::Query query = site::Query::of(invocation.options);
  // A statement does not change with the configuration.
  for (const std::string_view name : carbon_settings) {
    if (settings.origin(name).precedence == Precedence::flag) query.carbon_factors = settings;
  }
  const site::UsageReport report = make_usage_report(place, query);
  const std::string format = invocation.option("format", "text");
  if (format == "text") write_usage_text(report, invocation.has("all"), print);
  if (format == "csv") write_usage_csv(report, print);
  if (format == "json") write_usage_json(report, print);
  if (report.waiting_in_spool > 0) {
    print_message(
        fmt::format(R"(this lacks the jobs of {} in {}; "jobwatt acct flush" stores them)",
                    count_of(report.waiting_in_spool, "file"), place.spool.native()));
  }
  return 0;
}

int finish_ingest(const site::IngestResult& result) {
  print(result.summary);
  return result.left_out_some ? 1 : 0;
}

int add_jobs(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  std::vector<fs::path> paths(invocation.operands.begin(), invocation.operands.end());
  if (paths.empty()) paths.emplace_back(settings.out);
  return finish_ingest(site::add_to_account(paths, invocation.option("cluster"), settings));
}

int flush_jobs(const Invocation& invocation) {
  return finish_ingest(site::flush_spool(invocation.settings()));
}

}  // namespace

Command acct_command() {
  return {
      .name = "acct",
      .summary = "Show energy, CO2e and cost by user, account or month",
      .example =
          "jobwatt acct\n"
          "jobwatt acct --in 2026-03 --by account,user --format csv",
      .description =
          "The account is a database of finished jobs. Site mode fills it for a whole cluster, and "
          "\"jobwatt acct add\" adds your own runs.",
      .common = {"by", "in", "user", "account", "top", "format"},
      .settings = {"database", "carbon-intensity", "country", "carbon-file"},
      .options =
          {{"by", "KEYS",
            fmt::format("Group the jobs by one or more of: {} (default: user)",
                        join(site::grouping_names(), ", "))},
           {"in", "TIME", "Only jobs that ended in this year, month or day (UTC), such as 2026-03"},
           {"since", "TIME", "Only jobs that ended at this time or later"},
           {"before", "TIME", "Only jobs that ended before this time"},
           {"user", "NAMES", "Only the jobs of these users"},
           {"account", "NAMES", "Only the jobs of these accounts"},
           {"partition", "NAMES", "Only the jobs in these partitions"},
           {"cluster", "NAMES", "Only the jobs of these clusters"},
           {"job", "IDS", "Only these jobs, arrays or tasks, as in 4711,4712_3"},
           {"node", "NAME", "Only what was used on this node"},
           {"sort",
            "FIGURE",
            "Sort by energy, or by at-stake: the energy that following the advice could save",
            {"energy", "at-stake"}},
           {"top", "N", "Show only the N rows with the most energy, or the first N by --sort"},
           {"include-implausible", "",
            "Also count jobs whose energy failed the plausibility checks"},
           {"all", "", "List every job that failed those checks"},
           {"format", "FORMAT", "text, csv or json (default: text)", {"text", "csv", "json"}}},
      .run = show_account};
}

Command acct_add_command() {
  return {.name = "acct add",
          .summary = "Add runs or Cray RUR logs to the account",
          .operands = "[PATH...]",
          .example =
              "jobwatt acct add\n"
              "jobwatt acct add --cluster archer jobwatt-runs messages-20240305.gz",
          .description =
              "PATH is a run, a folder of runs, a job's folder from site mode, or an RUR log "
              "(default: ./jobwatt-runs). Adding a job again does not count it twice.",
          .groups = {SettingGroup::storage, SettingGroup::accounting, SettingGroup::factors},
          .options = {{"cluster", "NAME", "The name of the cluster that wrote the RUR logs"}},
          .run = add_jobs};
}

Command acct_flush_command() {
  return {.name = "acct flush",
          .summary = "Store the jobs that were queued while the database was down",
          .example = "sudo -u slurm jobwatt acct flush",
          .groups = {SettingGroup::accounting},
          .run = flush_jobs};
}

}  // namespace jobwatt::cli
