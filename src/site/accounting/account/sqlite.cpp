#include <sqlite3.h>

#include <fmt/format.h>

#include "site/accounting/account/database.hpp"

namespace jobwatt::site {
namespace {

struct SqliteCloser {
  void operator()(sqlite3* connection) const { sqlite3_close(connection); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};

int bind_value(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return sqlite3_bind_double(statement, index, *real);
  }
  return SQLITE_OK;
}

SqlValue column_value(sqlite3_stmt* statement, int index) {
  switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return static_cast<std::int64_t>(sqlite3_column_int64(statement, index));
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, index);
    default:
      return reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
  }
}

class Sqlite final : public Database {
 public:
  Sqlite(const fs::path& path, Nanos timeout) : path_(path) {
    // Absolute, so that no name is taken for a URI or for ":memory:".
    const std::string name = path.empty() ? ":memory:" : fs::absolute(path).native();
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(name.c_str(), &connection,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status);
    sqlite3_busy_timeout(connection, static_cast<int>(timeout / 1ms));
  }

  Dialect dialect() const override { return Dialect::sqlite; }
  std::string label() const override { return path_; }

  void query(const std::string& sql, std::span<const SqlValue> parameters,
             const RowTaker& take) override {
    for (const char* rest = sql.c_str(); *rest != '\0';) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(connection_.get(), rest, -1, &prepared, &rest));
      const std::unique_ptr<sqlite3_stmt, SqliteCloser> statement(prepared);
      if (statement) run(prepared, parameters, take);
    }
  }

 private:
  void run(sqlite3_stmt* statement, std::span<const SqlValue> parameters, const RowTaker& take) {
    int index = 0;
    for (const SqlValue& value : parameters) check(bind_value(statement, ++index, value));
    SqlRow row(sqlite3_column_count(statement));
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      int column = 0;
      for (SqlValue& value : row) value = column_value(statement, column++);
      take(row);
    }
    if (status != SQLITE_DONE) check(status);
  }

  void check(int status) const {
    if (status == SQLITE_OK) return;
    const std::string message =
        fmt::format("cannot use the account {}: {}", label(), sqlite3_errmsg(connection_.get()));
    if (status == SQLITE_BUSY || status == SQLITE_FULL || status == SQLITE_IOERR) {
      throw DatabaseDown(message);
    }
    throw Error(message);
  }

  fs::path path_;
  std::unique_ptr<sqlite3, SqliteCloser> connection_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const fs::path& path, Nanos timeout) {
  return std::make_unique<Sqlite>(path, timeout);
}

}  // namespace jobwatt::site
