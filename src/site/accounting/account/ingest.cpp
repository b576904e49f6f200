#include "site/accounting/account/ingest.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/host_list.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"
#include "site/accounting/account/account.hpp"
#include "site/accounting/account/run_ingest.hpp"
#include "site/accounting/account/store.hpp"
#include "site/accounting/spool/spool.hpp"
#include "site/hooks/account_entry.hpp"

namespace jobwatt::site {
namespace {

constexpr std::size_t most_errors = 10;

std::string summary_line(std::size_t records, std::int64_t growth, const std::string& database) {
  return fmt::format("{} read, {} in {}\n", count_of(records, "record"),
                     count_of(std::max<std::int64_t>(growth, 0), "new job"), printable(database));
}

/// Takes records to the database or, from the moment that it is down, to the spool.
class Ingester {
 public:
  explicit Ingester(AccountPlace place) : place_(std::move(place)) {}

  void take(JobRecord record) {
    batch_.push_back(std::move(record));
    ++taken_;
    if (batch_.size() >= records_at_once) deliver();
  }

  std::string finish() {
    deliver();
    if (taken_ == 0) return "nothing was added\n";
    if (spooled_ == 0) {
      writer_->publish();
      return summary_line(taken_, stored_.growth, writer_->label());
    }
    return fmt::format("{} read, {} put into {}; \"jobwatt acct flush\" will store them\n",
                       count_of(taken_, "record"), spooled_, place_.spool.native());
  }

  const std::set<std::string>& overruled() const { return stored_.overruled; }

 private:
  void deliver() {
    if (batch_.empty()) return;
    if (spooled_ > 0 || !store()) {
      save_in_spool(place_.spool, batch_);
      spooled_ += batch_.size();
    }
    batch_.clear();
  }

  bool store() try {
    if (!writer_) writer_.emplace(place_);
    stored_.add(writer_->store(batch_));
    return true;
  } catch (const DatabaseDown& error) {
    if (place_.spool.empty()) {
      throw Error(
          fmt::format("{}; run this again later, which counts nothing twice", error.what()));
    }
    print_message(error.what());
    return false;
  }

  AccountPlace place_;
  std::optional<AccountWriter> writer_;
  std::vector<JobRecord> batch_;
  std::size_t taken_ = 0;
  std::size_t spooled_ = 0;
  StoreResult stored_;
};

/// A folder of runs stands for all of them here, not for its latest.
std::vector<fs::path> runs_at(const fs::path& path, const Settings& settings) {
  if (auto gathered = gathered_runs_at(path); !gathered.empty()) return gathered;
  const fs::path run = recording::resolve_run(path, settings.out);
  return run != path && fs::is_directory(path) ? recording::runs_in(path) : std::vector{run};
}

void tell_of_unused_factors(const std::set<std::string>& overruled, const Settings& settings) {
  std::vector<std::string> given;
  for (const SettingSpec& spec : setting_specs()) {
    const Origin origin = settings.origin(spec.name);
    if (spec.group == SettingGroup::factors && origin.precedence >= Precedence::variable) {
      given.push_back(origin.place);
    }
  }
  if (given.empty() || overruled.empty()) return;
  print_message(printable(fmt::format(
      "{} did not change job {}: its figures come from a record that saw more of it. Add that "
      "again; for site mode, it is the job's folder in {}",
      join(given, " and "), name_a_few({overruled.begin(), overruled.end()}),
      (gather_dir_of(settings) / "jobs").native())));
}

/// A file that cannot be read stays, so that a later release or a person can.
bool read_spooled(const fs::path& file, std::vector<JobRecord>& batch) try {
  const auto content = read_file(file, SIZE_MAX);
  if (!content) throw Error(errno_text());
  std::ranges::move(decode_records(*content), std::back_inserter(batch));
  return true;
} catch (const Error& error) {
  print_message(fmt::format("cannot read {}: {}; it stays there", file.native(), error.what()));
  return false;
}

}  // namespace

IngestResult add_to_account(const std::vector<fs::path>& paths, const std::string& cluster,
                            const Settings& settings) {
  Ingester ingester(AccountPlace::of(settings));
  std::vector<fs::path> runs;
  std::vector<fs::path> logs;
  for (const fs::path& path : paths) {
    std::error_code told_below;
    if (fs::exists(path, told_below) && !fs::is_directory(path)) {
      logs.push_back(path);
    } else {
      std::ranges::move(runs_at(path, settings), std::back_inserter(runs));
    }
  }

  std::size_t errors = 0;
  const RecordTaker taker{.take = [&](JobRecord record) { ingester.take(std::move(record)); },
                          .report_error =
                              [&](const std::string& message) {
                                if (++errors <= most_errors) print_message(printable(message));
                              }};
  read_runs(runs, settings, taker);
  for (const fs::path& log : logs) read_rur_log(log, cluster, settings, taker);
  if (errors > most_errors) {
    print_message(fmt::format("and {} more were left out", errors - most_errors));
  }
  const IngestResult result{ingester.finish(), errors > 0};
  tell_of_unused_factors(ingester.overruled(), settings);
  return result;
}

IngestResult flush_spool(const Settings& settings) {
  const AccountPlace place = AccountPlace::of(settings);
  const Descriptor spool = Descriptor::open(place.spool, O_RDONLY | O_DIRECTORY);
  if (!spool && errno != ENOENT) throw Error(cannot("read", place.spool));

  // Storing a record twice does no harm, but jobs that end together must not take all connections.
  ::flock(spool.get(), LOCK_EX);
  try {
    AccountWriter writer(place);
    IngestResult result;
    std::size_t taken = 0;
    std::int64_t growth = 0;
    const std::vector<fs::path> files = waiting_in(place.spool);
    ProgressBar progress("Storing jobs", files.size());
    for (auto file = files.begin(); file != files.end();) {
      progress.show(file - files.begin());
      std::vector<JobRecord> batch;
      std::vector<fs::path> stored;
      for (; file != files.end() && batch.size() < records_at_once; ++file) {
        if (read_spooled(*file, batch)) {
          stored.push_back(*file);
        } else {
          result.left_out_some = true;
        }
      }
      growth += writer.store(batch).growth;
      taken += batch.size();
      for (const fs::path& path : stored) {
        if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw Error(cannot("remove", path));
      }
    }
    writer.publish();
    result.summary = summary_line(taken, growth, writer.label());
    return result;
  } catch (const Error& error) {
    const std::size_t waiting = waiting_in(place.spool).size();
    if (waiting == 0) throw;
    throw Error(fmt::format("{}; {} of jobs left in {} for the next time", error.what(),
                            count_of(waiting, "file"), place.spool.native()));
  }
}

}  // namespace jobwatt::site
