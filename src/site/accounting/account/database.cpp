#include "site/accounting/account/database.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace jobwatt::site {

std::optional<double> number_in(const SqlValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

std::int64_t integer_in(const SqlValue& value) {
  return static_cast<std::int64_t>(number_in(value).value_or(0));
}

std::string text_in(const SqlValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  return {};
}

std::string placeholders(std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += i == 0 ? "?" : ",?";
  return text;
}

void Database::execute(const std::string& sql, std::span<const SqlValue> parameters) {
  query(sql, parameters, [](const SqlRow& /*row*/) {});
}

SqlValue Database::value(const std::string& sql) {
  std::optional<SqlValue> first;
  query(sql, {}, [&](const SqlRow& row) { first = first.value_or(row.front()); });
  return first.value_or(SqlValue{});
}

void Database::insert(std::string_view table_and_columns, std::size_t width,
                      std::span<const SqlValue> values) {
  // Many rows to a statement spare a server's round trips.
  constexpr std::size_t most_rows = 100;
  const std::string row = '(' + placeholders(width) + ')';
  while (!values.empty()) {
    const std::size_t rows = std::min(most_rows, values.size() / width);
    std::string sql = fmt::format("INSERT INTO {} VALUES {}", table_and_columns, row);
    for (std::size_t i = 1; i < rows; ++i) sql += ',' + row;
    execute(sql, values.first(rows * width));
    values = values.subspan(rows * width);
  }
}

WriteTransaction::WriteTransaction(Database& database) : database_(database) {
  if (database.dialect() == Database::Dialect::sqlite) {
    database.execute("BEGIN IMMEDIATE");
    return;
  }
  // A lock on a table that users have no right to, so that none of them can hold it.
  database.execute("BEGIN; LOCK TABLE records IN EXCLUSIVE MODE");
}

WriteTransaction::~WriteTransaction() {
  try {
    if (open_) database_.execute("ROLLBACK");
  } catch (const std::exception&) {
    return;  // the failure that brought us here has undone it already
  }
}

void WriteTransaction::commit() {
  database_.execute("COMMIT");
  open_ = false;
}

}  // namespace jobwatt::site
