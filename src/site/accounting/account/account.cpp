#include "site/accounting/account/account.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "run/plugins/privileges.hpp"
#include "site/accounting/account/schema.hpp"
#include "site/accounting/account/user_copies.hpp"
#include "site/accounting/spool/spool.hpp"

namespace jobwatt::site {
namespace {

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
