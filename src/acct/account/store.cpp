#include "acct/account/store.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "acct/account/reconcile.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t ids_at_once = 500;

constexpr std::string_view descriptive_columns =
    "job_key, cluster, job_id, restart, start_s, end_s, uid, user_name, account, partition_name, "
    "name, "
    "route, basis, covers, currency, implausible, incomplete, assumed_factors";
constexpr std::size_t job_width =
    std::ranges::count(descriptive_columns, ',') + 1 + figure_columns.size();

std::string job_columns() {
  std::string columns(descriptive_columns);
  for (const FigureColumn& column : figure_columns) columns += fmt::format(", {}", column.name);
  return columns;
}

void append_job(SqlRow& values, const AccountedJob& job, const Figures& figures) {
  const auto second = [&](double WallSpan::* edge) {
    return job.time ? SqlValue(static_cast<std::int64_t>(std::floor((*job.time).*edge)))
                    : SqlValue();
  };
  values.insert(
      values.end(),
      {job.job_id, job.cluster, job.run_id.empty() ? job.job_id : job.run_id,
       std::int64_t{job.restart.value_or(0)}, second(&WallSpan::start), second(&WallSpan::end),
       job.uid, job.user, job.account, job.partition, job.name, std::string(to_string(job.route)),
       std::string(figures.energy().basis()), spell_coverage(figures.covers),
       figures.cost ? job.currency : "", job.implausible, std::int64_t{job.incomplete ? 1 : 0},
       std::int64_t{job.assumed_factors && figures.joules ? 1 : 0}});
  for (const FigureColumn& column : figure_columns) {
    const auto& value = figures.*column.member;
    values.push_back(value ? SqlValue(*value) : SqlValue());
  }
}

/// The new rows of some job ids, which replace all that these had.
class Rewrite {
 public:
  void add(const std::string& id, const std::vector<JobRecord>& records, std::string encoded) {
    ids_.emplace_back(id);
    records_.insert(records_.end(), {id, std::move(encoded)});
    for (const AccountedJob& job : jobs_of(records)) {
      append_job(jobs_, job, job.figures);
      for (const auto& [host, part] : job.nodes) {
        append_job(nodes_, job, part.figures);
        nodes_.emplace_back(host);
      }
      // So that nodes add up to the same total as jobs.
      if (!job.nodes.empty()) continue;
      append_job(nodes_, job, job.figures);
      nodes_.emplace_back("");
    }
  }

  /// Returns by how many the jobs grew.
  std::int64_t apply(Database& database) const {
    if (ids_.empty()) return 0;
    const std::string among = fmt::format("WHERE job_key IN ({})", placeholders(ids_.size()));
    const auto note_owners = [&] {
      if (database.dialect() != Database::Dialect::sqlite) return;
      database.execute("INSERT OR IGNORE INTO uncopied SELECT uid, job_key FROM jobs " + among,
                       ids_);
    };
    auto growth = static_cast<std::int64_t>(jobs_.size() / job_width);
    database.query("SELECT count(*) FROM jobs " + among, ids_,
                   [&](const SqlRow& row) { growth -= integer_in(row[0]); });
    note_owners();
    for (const char* table : {"records", "jobs", "job_nodes"}) {
      database.execute(fmt::format("DELETE FROM {} {}", table, among), ids_);
    }
    database.insert("records (job_key, records)", 2, records_);
    database.insert(fmt::format("jobs ({})", job_columns()), job_width, jobs_);
    database.insert(fmt::format("job_nodes ({}, node)", job_columns()), job_width + 1, nodes_);
    note_owners();
    return growth;
  }

 private:
  SqlRow ids_;
  SqlRow records_;
  SqlRow jobs_;
  SqlRow nodes_;
};

using RecordsById = std::map<std::string, std::vector<JobRecord>>;

std::int64_t store_some(Database& database, RecordsById& arrivals, std::span<const SqlValue> ids) {
  std::map<std::string, std::string> stored;
  database.query(fmt::format("SELECT job_key, records FROM records WHERE job_key IN ({})",
                             placeholders(ids.size())),
                 ids, [&](const SqlRow& row) { stored[text_in(row[0])] = text_in(row[1]); });
  Rewrite rewrite;
  for (const SqlValue& value : ids) {
    const std::string id = text_in(value);
    std::vector<JobRecord> records;
    try {
      records = decode_records(stored[id]);
    } catch (const Error& error) {
      throw Error(fmt::format("cannot read job {} in {}: {}", id, database.label(), error.what()));
    }
    for (JobRecord& arrival : arrivals[id]) take_record(records, std::move(arrival));
    std::string encoded = encode_records(records);
    if (encoded != stored[id]) rewrite.add(id, records, std::move(encoded));
  }
  return rewrite.apply(database);
}

}  // namespace

std::int64_t store_records(Database& database, std::span<const JobRecord> records) {
  // As they would come from the spool: no text in them can then upset a database.
  RecordsById arrivals;
  for (JobRecord& record : decode_records(encode_records(records))) {
    arrivals[record.job_id].push_back(std::move(record));
  }
  SqlRow ids;
  for (const auto& [id, some] : arrivals) ids.emplace_back(id);

  std::int64_t growth = 0;
  WriteTransaction transaction(database);
  for (std::size_t done = 0; done < ids.size(); done += ids_at_once) {
    growth += store_some(database, arrivals,
                         std::span(ids).subspan(done, std::min(ids_at_once, ids.size() - done)));
  }
  transaction.commit();
  return growth;
}

}  // namespace jobwatt
