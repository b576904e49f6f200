#include "site/accounting/account/account.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "run/plugins/privileges.hpp"
#include "site/accounting/account/schema.hpp"
#include "site/accounting/spool/spool.hpp"
#include "site/hooks/folders.hpp"

namespace jobwatt::site {
namespace {

// An SQLite file is read whole or not at all. So only its owner can read the account, and every
// user has a copy of their own jobs beside it, in a folder that an ACL opens to them alone.
fs::path copies_folder(const fs::path& account) { return account.native() + ".users"; }

fs::path copy_for(const fs::path& account, uid_t user) {
  return copies_folder(account) / std::to_string(user) / "account.db";
}

/// A user can keep their copy locked, which must cost the others next to nothing.
constexpr Nanos user_timeout = 100ms;

void update_copy(const fs::path& account, uid_t user) {
  const fs::path path = copy_for(account, user);
  make_folder(path.parent_path());
  try {
    run::restrict_to_user(path.parent_path(), user);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}; for users to see their jobs, keep the account on a file system "
                    "with POSIX ACLs, or in PostgreSQL",
                    error.what()));
  }
  if (const Descriptor file = Descriptor::open(path, O_RDWR | O_CREAT);
      !file || ::fchmod(file.get(), 0644) != 0) {
    throw Error(cannot("write", path));
  }
  const auto copy = open_sqlite(path, user_timeout);
  prepare_schema(*copy);
  const std::string due =
      fmt::format("job_key IN (SELECT job_key FROM account.uncopied WHERE uid = {})", user);
  copy->execute("ATTACH ? AS account", SqlRow{fs::absolute(account).native()});
  copy->execute("BEGIN");
  for (const char* table : {"jobs", "job_nodes"}) {
    copy->execute(
        fmt::format("DELETE FROM main.{0} WHERE {1}; INSERT INTO main.{0} "
                    "SELECT * FROM account.{0} WHERE uid = {2} AND {1}",
                    table, due, user));
  }
  copy->execute("COMMIT");
}

/// Brings the copies up to date, if other users can enter the account's folder. One that cannot be
/// written is tried again next time; after the others are done, its failure is thrown as an Error.
void update_user_copies(Database& database, const fs::path& account) {
  struct stat folder{};
  if (::stat(fs::absolute(account).parent_path().c_str(), &folder) != 0 ||
      (folder.st_mode & (S_IXGRP | S_IXOTH)) == 0) {
    return;
  }
  // Copies that were removed, or left behind in a move, are made anew.
  if (!fs::exists(copies_folder(account))) {
    database.execute("INSERT OR IGNORE INTO uncopied SELECT uid, job_key FROM jobs");
  }
  make_folder(copies_folder(account));
  ::chmod(copies_folder(account).c_str(), 0711);

  std::vector<std::int64_t> users;
  database.query("SELECT DISTINCT uid FROM uncopied", {},
                 [&](const SqlRow& row) { users.push_back(integer_in(row[0])); });
  std::string problem;
  for (const std::int64_t user : users) {
    WriteTransaction transaction(database);
    try {
      if (user != 0 && user != ::geteuid()) update_copy(account, static_cast<uid_t>(user));
    } catch (const DatabaseDown&) {
      continue;  // it is being read
    } catch (const Error& error) {
      problem = error.what();
      continue;
    }
    database.execute("DELETE FROM uncopied WHERE uid = ?", SqlRow{user});
    transaction.commit();
  }
  if (!problem.empty()) throw Error("the jobs are stored, but " + problem);
}

/// Root acts as the owner of the account, who must be able to go on writing it.
std::optional<run::ActingAs> as_owner_of(const fs::path& file) {
  struct stat status{};
  if (file.empty() || ::geteuid() != 0) return std::nullopt;
  if (::stat(file.c_str(), &status) != 0) ::stat(fs::absolute(file).parent_path().c_str(), &status);
  if (status.st_uid == 0) return std::nullopt;
  return std::optional<run::ActingAs>(
      std::in_place,
      run::UserIds{
          .uid = status.st_uid, .gid = status.st_gid, .name = "the owner of " + file.native()});
}

fs::path personal_folder() {
  const Environment environment = Environment::current();
  if (const std::string data = environment.text("XDG_DATA_HOME"); !data.empty()) {
    return fs::path(data) / "jobwatt";
  }
  if (environment.text("HOME").empty()) throw UsageError("HOME is not set; name a --database");
  return fs::path(environment.text("HOME")) / ".local/share/jobwatt";
}

void check_database_setting(const Settings& settings) {
  const std::string& place = settings.database;
  const Origin origin = settings.origin("database");
  if (!is_postgresql_url(place)) {
    if (!contains(place, "://") && !contains(place, "password=")) return;
    throw UsageError(origin.place + ": database takes a file's path, or postgresql://HOST/NAME");
  }
  if (holds_password(place) && origin.precedence == Precedence::flag) {
    throw UsageError(
        "--database holds a password, which other users can see in the process list; put it in "
        "~/.pgpass, or the URL in JOBWATT_DATABASE");
  }
}

std::unique_ptr<Database> empty_account() {
  auto database = open_sqlite({});
  prepare_schema(*database);
  return database;
}

AccountReader read_file_account(const fs::path& file) {
  if (::access(file.c_str(), R_OK) == 0) return {open_sqlite(file)};
  if (errno == ENOENT) {
    throw Error(fmt::format(
        R"(there is no account in {}; "jobwatt acct add" makes one, and --database names another)",
        file.native()));
  }
  const std::string problem = cannot("read", file);
  if (::access(copies_folder(file).c_str(), X_OK) != 0) throw Error(problem);
  const fs::path copy = copy_for(file, ::getuid());
  if (::access(copy.c_str(), R_OK) == 0) return {open_sqlite(copy), true};
  if (errno != ENOENT) throw Error(cannot("read", copy));
  return {empty_account(), true};
}

/// Whatever the umask, and also if someone made the empty file for us, it begins as private.
void make_account_file(const fs::path& file) {
  const Descriptor opened = Descriptor::open(file, O_RDWR | O_CREAT, 0600);
  if (!opened) {
    const bool is_denied = errno == EACCES;
    const std::string problem = cannot("write", file);
    if (!is_denied) throw DatabaseDown(problem);
    throw Error(problem + "; for an account of your own, name a file with --database");
  }
  struct stat status{};
  if (::fstat(opened.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0) {
    ::fchmod(opened.get(), 0600);
  }
}

}  // namespace

AccountPlace AccountPlace::of(const Settings& settings) {
  check_database_setting(settings);
  std::error_code absent;
  if (settings.database.empty() && !fs::exists(site_account_folder, absent)) {
    return {personal_folder() / "account.db", settings.acct_spool, true};
  }
  // Jobs meant for another database must not wait among the site's.
  const Origin database = settings.origin("database");
  const bool is_paired = database.precedence <= settings.origin("acct-spool").precedence ||
                         (database.precedence == Precedence::file &&
                          ::access(site_spool(settings).c_str(), W_OK) == 0);
  return {site_database(settings), is_paired ? site_spool(settings) : fs::path()};
}

AccountReader read_account(const AccountPlace& place) {
  const bool is_server = is_postgresql_url(place.database);
  AccountReader reader = is_server ? AccountReader{open_postgresql(place.database)}
                                   : read_file_account(place.database);
  if (!has_schema(*reader.database)) return {empty_account(), reader.own_jobs_only};
  if (is_server) {
    reader.own_jobs_only =
        integer_in(reader.database->value("SELECT row_security_active('jobs')::int")) == 1;
  }
  // One answer takes several queries, which must all see the same jobs.
  reader.database->execute(is_server ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN");
  return reader;
}

AccountWriter::AccountWriter(const AccountPlace& place) {
  if (!is_postgresql_url(place.database)) file_ = place.database;
  std::error_code told_below;
  if (place.is_personal && fs::create_directories(file_.parent_path(), told_below)) {
    ::chmod(file_.parent_path().c_str(), 0700);
  }
  const auto owner = as_owner_of(file_);
  if (!file_.empty()) make_account_file(file_);
  database_ = file_.empty() ? open_postgresql(place.database) : open_sqlite(file_);
  prepare_schema(*database_);
}

StoreResult AccountWriter::store(std::span<const JobRecord> records) {
  const auto owner = as_owner_of(file_);
  return store_records(*database_, records);
}

void AccountWriter::publish() {
  const auto owner = as_owner_of(file_);
  if (!file_.empty()) update_user_copies(*database_, file_);
}

}  // namespace jobwatt::site
