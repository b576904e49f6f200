#include "site/accounting/account/store.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "site/accounting/account/claim_table.hpp"
#include "site/accounting/account/reconcile.hpp"

namespace jobwatt::site {
namespace {

constexpr std::size_t ids_at_once = 500;

constexpr std::string_view descriptive_columns =
    "job_key, cluster, job_id, restart, start_s, end_s, uid, user_name, account, partition_name, "
    "name, route, basis, covers, currency, implausible, incomplete, assumed_factors, array_job, "
    "array_task, het_job, reduced, tags, advice";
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
  const auto text_or_null = [](std::string text) {
    return text.empty() ? SqlValue() : SqlValue(std::move(text));
  };
  values.insert(values.end(), {job.job_id,
                               job.cluster,
                               job.run_id.empty() ? job.job_id : job.run_id,
                               std::int64_t{job.restart.value_or(0)},
                               second(&WallSpan::start),
                               second(&WallSpan::end),
                               job.uid,
                               job.user,
                               job.account,
                               job.partition,
                               job.name,
                               std::string(to_string(job.route)),
                               std::string(figures.energy().basis()),
                               format_coverage(figures.covers),
                               figures.cost ? job.currency : "",
                               job.implausible,
                               std::int64_t{job.incomplete ? 1 : 0},
                               std::int64_t{job.assumed_factors && figures.joules ? 1 : 0},
                               text_or_null(array_job_of(job.array_task, job.job_id)),
                               text_or_null(job.array_task),
                               text_or_null(job.het_job),
                               std::int64_t{job.reduced ? 1 : 0},
                               text_or_null(join(tag_assignments(job.tags), "\n")),
                               text_or_null(job.advice)});
  for (const FigureColumn& column : figure_columns) {
    const auto& value = figures.*column.member;
    values.push_back(value ? SqlValue(*value) : SqlValue());
  }
}

/// The new rows of some job ids, which replace all that these had.
class Rewrite {
 public:
  explicit Rewrite(ClaimTable& claims) : claims_(claims) {}

  void add(const std::string& id, const std::vector<JobRecord>& records, std::string encoded,
           const Excess& excess) {
    ids_.emplace_back(id);
    records_.insert(records_.end(), {id, std::move(encoded)});
    std::vector<AccountedJob> jobs = jobs_of(records);
    claims_.enter(id, jobs, excess);
    for (const AccountedJob& job : jobs) {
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
    claims_.replace(ids_);
    note_owners();
    return growth;
  }

 private:
  ClaimTable& claims_;
  SqlRow ids_;
  SqlRow records_;
  SqlRow jobs_;
  SqlRow nodes_;
};

using RecordsById = std::map<std::string, std::vector<JobRecord>>;

/// Calls `work` with the keys of `by_id`, as many at a time as one statement takes.
void in_batches(const auto& by_id, const std::function<void(std::span<const SqlValue>)>& work) {
  SqlRow ids;
  for (const auto& entry : by_id) ids.emplace_back(entry.first);
  for (std::size_t done = 0; done < ids.size(); done += ids_at_once) {
    work(std::span(ids).subspan(done, std::min(ids_at_once, ids.size() - done)));
  }
}

/// The records of some job ids, as the database has them.
class StoredRecords {
 public:
  StoredRecords(Database& database, std::span<const SqlValue> ids) : label_(database.label()) {
    database.query(fmt::format("SELECT job_key, records FROM records WHERE job_key IN ({})",
                               placeholders(ids.size())),
                   ids, [&](const SqlRow& row) { texts_[text_in(row[0])] = text_in(row[1]); });
  }

  const std::string& text_of(const std::string& id) { return texts_[id]; }

  std::vector<JobRecord> records_of(const std::string& id) try {
    return decode_records(texts_[id]);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read job {} in {}: {}", id, label_, error.what()));
  }

 private:
  std::string label_;
  std::map<std::string, std::string> texts_;
};

/// Adds the arrivals of one id to its records. Returns whether the jobs' figures come from them.
bool take_arrivals(std::vector<JobRecord>& records, std::vector<JobRecord> arrivals) {
  const Route route = std::ranges::min(arrivals, {}, &JobRecord::route).route;
  bool some_stand = false;
  for (JobRecord& arrival : arrivals) some_stand |= take_record(records, std::move(arrival));
  const bool has_other_routes =
      std::ranges::count(records, route, &JobRecord::route) < std::ssize(records);
  return some_stand &&
         (!has_other_routes || std::ranges::count(jobs_of(records), route, &JobRecord::route) > 0);
}

StoreResult store_some(Database& database, ClaimTable& claims, RecordsById& arrivals,
                       std::span<const SqlValue> ids) {
  StoredRecords stored(database, ids);
  StoreResult result;
  Rewrite rewrite(claims);
  for (const SqlValue& value : ids) {
    const std::string id = text_in(value);
    std::vector<JobRecord> records = stored.records_of(id);
    const JobRecord& first = arrivals[id].front();
    std::string name = first.route == Route::run && first.whole ? join(first.parts, "+") : id;
    if (!take_arrivals(records, std::move(arrivals[id]))) result.overruled.insert(std::move(name));
    std::string encoded = encode_records(records);
    if (encoded != stored.text_of(id)) rewrite.add(id, records, std::move(encoded), {});
  }
  result.growth = rewrite.apply(database);
  return result;
}

/// Earlier releases took "€" and "EUR" for two currencies, and gave a job with runs in both no
/// cost. Reading its records makes their spellings agree.
void restore_costs(Database& database, ClaimTable& claims) {
  SqlRow without_cost;
  database.query("SELECT DISTINCT job_key FROM jobs WHERE cost IS NULL AND joules IS NOT NULL", {},
                 [&](const SqlRow& row) { without_cost.push_back(row[0]); });
  for (const SqlValue& value : without_cost) {
    const std::string id = text_in(value);
    StoredRecords stored(database, {&value, 1});
    const std::vector<JobRecord> records = stored.records_of(id);
    std::string encoded = encode_records(records);
    if (encoded == stored.text_of(id)) continue;
    Rewrite rewrite(claims);
    rewrite.add(id, records, std::move(encoded), {});
    rewrite.apply(database);
  }
}

/// Jobs are first stored with all that they claim. Those that claim too much are then stored again.
void reduce_shares(Database& database, ClaimTable& claims) {
  const std::map<std::string, Excess> changes = claims.find_changed_excess();
  in_batches(changes, [&](std::span<const SqlValue> ids) {
    StoredRecords stored(database, ids);
    Rewrite rewrite(claims);
    for (const SqlValue& value : ids) {
      const std::string id = text_in(value);
      rewrite.add(id, stored.records_of(id), stored.text_of(id), changes.at(id));
    }
    rewrite.apply(database);
  });
}

}  // namespace

void StoreResult::add(StoreResult more) {
  growth += more.growth;
  overruled.merge(more.overruled);
}

StoreResult store_records(Database& database, std::span<const JobRecord> records) {
  // Encoding and decoding them, as the spool does, removes any text that a database would refuse.
  RecordsById arrivals;
  for (JobRecord& record : decode_records(encode_records(records))) {
    arrivals[record.job_id].push_back(std::move(record));
  }

  StoreResult result;
  WriteTransaction transaction(database);
  ClaimTable claims(database);
  in_batches(arrivals, [&](std::span<const SqlValue> ids) {
    result.add(store_some(database, claims, arrivals, ids));
  });
  // Only users' runs differ in currency, and the end of a site's job must not wait for the search.
  if (std::ranges::count(records, Route::run, &JobRecord::route) > 0)
    restore_costs(database, claims);
  reduce_shares(database, claims);
  transaction.commit();
  return result;
}

}  // namespace jobwatt::site
