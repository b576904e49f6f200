#include "site/accounting/account/schema.hpp"

#include <array>

#include <fmt/format.h>

namespace jobwatt::site {
namespace {

/// The step from one version to the next. A released one never changes.
struct Migration {
  const char* both = "";
  const char* sqlite = "";
  const char* postgresql = "";
  /// For the columns that it adds to the jobs, where an earlier version is only read.
  const char* stand_ins = "";
};

// "jobs" and "job_nodes" are what statements query. They are made from "records", which keeps all
// that any route has said of a job id. "job_key" is that id, or what stands for it.
constexpr Migration first_version{.both = R"(
CREATE TABLE schema_version (version INTEGER NOT NULL);
INSERT INTO schema_version VALUES (0);
CREATE TABLE records (job_key TEXT PRIMARY KEY, records TEXT NOT NULL);
CREATE TABLE jobs (
  job_key TEXT NOT NULL,
  cluster TEXT NOT NULL, job_id TEXT NOT NULL, restart BIGINT NOT NULL, start_s BIGINT,
  end_s BIGINT, uid BIGINT NOT NULL, user_name TEXT NOT NULL, account TEXT NOT NULL,
  partition_name TEXT NOT NULL, name TEXT NOT NULL, route TEXT NOT NULL,
  basis TEXT NOT NULL, covers TEXT NOT NULL, currency TEXT NOT NULL, implausible TEXT NOT NULL,
  incomplete INTEGER NOT NULL, assumed_factors INTEGER NOT NULL,
  joules FLOAT8, estimated_joules FLOAT8, below_joules FLOAT8, above_joules FLOAT8,
  missing_s FLOAT8, facility_joules FLOAT8, facility_below_joules FLOAT8,
  facility_above_joules FLOAT8, co2e_g FLOAT8, cost FLOAT8, duration_s FLOAT8, node_s FLOAT8,
  cpu_s FLOAT8, gpu_s FLOAT8, max_rss_bytes FLOAT8, read_bytes FLOAT8, written_bytes FLOAT8,
  UNIQUE (job_key, cluster, restart, start_s));
CREATE INDEX jobs_by_end ON jobs (end_s);
CREATE INDEX implausible_jobs ON jobs (end_s) WHERE implausible <> '';
CREATE TABLE job_nodes AS SELECT * FROM jobs;
ALTER TABLE job_nodes ADD COLUMN node TEXT;
CREATE INDEX job_nodes_by_job ON job_nodes (job_key);
CREATE INDEX job_nodes_by_end ON job_nodes (end_s);
)",
                                  .sqlite = R"(
CREATE TABLE uncopied (uid BIGINT, job_key TEXT, PRIMARY KEY (uid, job_key)) WITHOUT ROWID;
)",
                                  .postgresql = R"(
ALTER TABLE jobs ENABLE ROW LEVEL SECURITY;
ALTER TABLE job_nodes ENABLE ROW LEVEL SECURITY;
ALTER TABLE records ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_jobs ON jobs FOR SELECT USING (user_name = current_user::text);
CREATE POLICY own_jobs ON job_nodes FOR SELECT USING (user_name = current_user::text);
GRANT USAGE ON SCHEMA jobwatt TO PUBLIC;
GRANT SELECT ON schema_version, jobs, job_nodes TO PUBLIC;
)"};

// "node_claims" says when each job had which part of a node. Its "node" includes the boot, by whose
// clock its times are.
constexpr Migration second_version{
    .both = R"(
ALTER TABLE jobs ADD COLUMN array_job TEXT;
ALTER TABLE jobs ADD COLUMN array_task TEXT;
ALTER TABLE jobs ADD COLUMN het_job TEXT;
ALTER TABLE jobs ADD COLUMN reduced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE job_nodes ADD COLUMN array_job TEXT;
ALTER TABLE job_nodes ADD COLUMN array_task TEXT;
ALTER TABLE job_nodes ADD COLUMN het_job TEXT;
ALTER TABLE job_nodes ADD COLUMN reduced INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_array ON jobs (array_job) WHERE array_job IS NOT NULL;
CREATE INDEX jobs_by_task ON jobs (array_task) WHERE array_task IS NOT NULL;
CREATE INDEX jobs_by_het_job ON jobs (het_job) WHERE het_job IS NOT NULL;
CREATE TABLE node_claims (
  job_key TEXT NOT NULL, number BIGINT NOT NULL, node TEXT NOT NULL,
  begin_s FLOAT8 NOT NULL, end_s FLOAT8 NOT NULL, excess_joules FLOAT8 NOT NULL,
  claim TEXT NOT NULL, PRIMARY KEY (job_key, number));
CREATE INDEX node_claims_by_time ON node_claims (node, end_s, begin_s);
)",
    .postgresql = R"(
ALTER TABLE node_claims ENABLE ROW LEVEL SECURITY;
)",
    .stand_ins =
        ", CAST(NULL AS TEXT) AS array_job, CAST(NULL AS TEXT) AS array_task, "
        "CAST(NULL AS TEXT) AS het_job, 0 AS reduced"};

// "tags" has a line NAME=VALUE for each. "advice" is the code of the finding with the most at
// stake.
constexpr Migration third_version{.both = R"(
ALTER TABLE jobs ADD COLUMN tags TEXT;
ALTER TABLE jobs ADD COLUMN advice TEXT;
ALTER TABLE jobs ADD COLUMN at_stake_joules FLOAT8;
ALTER TABLE job_nodes ADD COLUMN tags TEXT;
ALTER TABLE job_nodes ADD COLUMN advice TEXT;
ALTER TABLE job_nodes ADD COLUMN at_stake_joules FLOAT8;
)",
                                  .stand_ins =
                                      ", CAST(NULL AS TEXT) AS tags, CAST(NULL AS TEXT) AS advice, "
                                      "CAST(NULL AS FLOAT8) AS at_stake_joules"};

constexpr std::array migrations{first_version, second_version, third_version};
constexpr std::int64_t current_version = migrations.size();

bool has_version_table(Database& database) {
  if (database.dialect() == Database::Dialect::postgresql) {
    return integer_in(database.value("SELECT count(*) FROM pg_tables WHERE schemaname = 'jobwatt' "
                                     "AND tablename = 'schema_version'")) > 0;
  }
  const SqlValue ours = database.value("SELECT max(name = 'schema_version') FROM sqlite_master");
  if (number_in(ours) == 0) {
    throw Error(fmt::format("{} is another program's database; name a new file with --database",
                            database.label()));
  }
  return integer_in(ours) == 1;
}

std::int64_t stored_version(Database& database) {
  if (!has_version_table(database)) return 0;
  const std::int64_t version = integer_in(database.value("SELECT version FROM schema_version"));
  if (version > current_version || version < 0) {
    throw Error(
        fmt::format("the account {} has schema version {}, and this jobwatt knows up to {}; use a "
                    "later release",
                    database.label(), version, current_version));
  }
  return version;
}

}  // namespace

bool has_schema(Database& database) { return stored_version(database) > 0; }

std::string in_current_form(Database& database, std::string_view table) {
  std::string stand_ins;
  for (const Migration& step : std::span(migrations).subspan(stored_version(database)))
    stand_ins += step.stand_ins;
  if (stand_ins.empty()) return std::string(table);
  return fmt::format("(SELECT *{1} FROM {0}) AS {0}", table, stand_ins);
}

void prepare_schema(Database& database) {
  if (stored_version(database) == current_version) return;
  const bool is_sqlite = database.dialect() == Database::Dialect::sqlite;
  // Others may be at the same work. A failure ends the connection, and with it the transaction.
  database.execute(is_sqlite ? "BEGIN IMMEDIATE"
                             : "BEGIN; SELECT pg_advisory_xact_lock(hashtext('jobwatt')); "
                               "CREATE SCHEMA IF NOT EXISTS jobwatt");
  for (const Migration& step : std::span(migrations).subspan(stored_version(database))) {
    database.execute(step.both);
    if (const std::string own = is_sqlite ? step.sqlite : step.postgresql; !own.empty())
      database.execute(own);
    database.execute("UPDATE schema_version SET version = version + 1");
  }
  database.execute("COMMIT");
}

}  // namespace jobwatt::site
