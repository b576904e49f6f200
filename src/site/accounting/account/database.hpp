#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"

namespace jobwatt::site {

/// The database is down, busy or full: the same request may succeed later.
class DatabaseDown : public Error {
 public:
  using Error::Error;
};

using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;
using SqlRow = std::vector<SqlValue>;

/// Empty for NULL.
std::optional<double> number_in(const SqlValue& value);
std::int64_t integer_in(const SqlValue& value);
std::string text_in(const SqlValue& value);

/// "?,?,?"
std::string placeholders(std::size_t count);

/// A connection. Statements are our own text; whatever comes from outside is a parameter, "?".
class Database {
 public:
  enum class Dialect { sqlite, postgresql };
  using RowTaker = std::function<void(const SqlRow&)>;

  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  virtual Dialect dialect() const = 0;
  /// For messages; it never holds a password.
  virtual std::string label() const = 0;
  /// Throws Error.
  virtual void query(const std::string& sql, std::span<const SqlValue> parameters,
                     const RowTaker& take) = 0;

  void execute(const std::string& sql, std::span<const SqlValue> parameters = {});
  /// Of the first row; NULL if there is none.
  SqlValue value(const std::string& sql);
  /// `values` holds whole rows of `width`, one after another.
  void insert(std::string_view table_and_columns, std::size_t width,
              std::span<const SqlValue> values);
};

/// Writers take turns, and readers go on. All is undone unless it is committed.
class WriteTransaction {
 public:
  explicit WriteTransaction(Database& database);
  WriteTransaction(const WriteTransaction&) = delete;
  WriteTransaction& operator=(const WriteTransaction&) = delete;
  ~WriteTransaction();

  void commit();

 private:
  Database& database_;
  bool open_ = true;
};

// These throw Error.

/// An empty path makes one in memory. It waits for a lock for `timeout`.
std::unique_ptr<Database> open_sqlite(const fs::path& path, Nanos timeout = 30s);
std::unique_ptr<Database> open_postgresql(const std::string& url);

bool is_postgresql_url(std::string_view place);
bool holds_password(const std::string& url);

}  // namespace jobwatt::site
