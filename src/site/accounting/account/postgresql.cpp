#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "site/accounting/account/database.hpp"

namespace jobwatt::site {
namespace {

struct PqCloser {
  void operator()(PGconn* connection) const { PQfinish(connection); }
  void operator()(PGresult* result) const { PQclear(result); }
  void operator()(PQconninfoOption* options) const { PQconninfoFree(options); }
};

std::map<std::string, std::string> url_parts(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, PqCloser> options(PQconninfoParse(url.c_str(), nullptr));
  std::map<std::string, std::string> parts;
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    if (option->val) parts.emplace(option->keyword, option->val);
  }
  // A bare "@" or "/" in a password puts the rest of it into names that messages show.
  const auto has_at_sign = [&](const char* key) {
    return parts.contains(key) && parts.at(key).find('@', 1) != std::string::npos;
  };
  // libpq's own message would repeat the URL, with its password.
  if (!options || has_at_sign("host") || has_at_sign("port") ||
      (has_at_sign("dbname") && !contains(url, "%40"))) {
    throw UsageError(
        "the database's URL is malformed; it looks like postgresql://HOST:5432/NAME, with special "
        "characters written as %40 and the like");
  }
  return parts;
}

std::string number_placeholders(std::string_view sql) {
  std::string numbered;
  int count = 0;
  for (const char c : sql) {
    numbered += c == '?' ? '$' : c;
    if (c == '?') numbered += std::to_string(++count);
  }
  return numbered;
}

SqlValue field_value(const PGresult* result, int row, int column) {
  enum : Oid { int8 = 20, int4 = 23, float8 = 701, numeric = 1700 };
  if (PQgetisnull(result, row, column) != 0) return {};
  const char* text = PQgetvalue(result, row, column);
  const Oid type = PQftype(result, column);
  if (type == int8 || type == int4) return parse_integer(text).value_or(0);
  if (type != float8 && type != numeric) return text;
  const auto number = parse_real(text);
  return number ? SqlValue(*number) : SqlValue();
}

/// By the class of its SQLSTATE: the connection, a deadlock, resources, a lock, an operator, I/O;
/// or the server is a standby.
bool is_transient(std::string_view state) {
  constexpr std::array classes{"08", "40", "53", "55", "57", "58", "25006"};
  return std::ranges::any_of(classes, [&](const char* start) { return state.starts_with(start); });
}

class Postgresql final : public Database {
 public:
  explicit Postgresql(const std::string& url) {
    auto parts = url_parts(url);
    label_ = fmt::format("postgresql://{}/{}", parts["host"], parts["dbname"]);
    // What the URL says overrides all before it.
    const std::array<const char*, 6> keys{"connect_timeout", "tcp_user_timeout", "application_name",
                                          "dbname",          "client_encoding",  nullptr};
    const std::array<const char*, 6> values{"4", "30000", "jobwatt", url.c_str(), "UTF8", nullptr};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) throw DatabaseDown(error_text(nullptr));
    execute(
        "SET search_path = jobwatt; SET lock_timeout = '30s'; SET client_min_messages = error; "
        "SET jit = off");
  }

  Dialect dialect() const override { return Dialect::postgresql; }
  std::string label() const override { return label_; }

  void query(const std::string& sql, std::span<const SqlValue> parameters,
             const RowTaker& take) override {
    const std::unique_ptr<PGresult, PqCloser> result(send(sql, parameters));
    check(result.get());
    SqlRow row(PQnfields(result.get()));
    for (int i = 0; i < PQntuples(result.get()); ++i) {
      int column = 0;
      for (SqlValue& value : row) value = field_value(result.get(), i, column++);
      take(row);
    }
  }

 private:
  PGresult* send(const std::string& sql, std::span<const SqlValue> parameters) {
    if (parameters.empty()) return PQexec(connection_.get(), sql.c_str());
    std::vector<std::string> texts(parameters.size());
    std::vector<const char*> values(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      texts[i] = text_in(parameters[i]);
      if (!std::holds_alternative<std::monostate>(parameters[i])) values[i] = texts[i].c_str();
    }
    return PQexecParams(connection_.get(), number_placeholders(sql).c_str(),
                        static_cast<int>(values.size()), nullptr, values.data(), nullptr, nullptr,
                        0);
  }

  void check(const PGresult* result) const {
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return;
    const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state || is_transient(state)) throw DatabaseDown(error_text(result));
    throw Error(error_text(result));
  }

  std::string error_text(const PGresult* result) const {
    const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    std::string_view lines = primary ? primary : PQerrorMessage(connection_.get());
    return fmt::format("cannot use the account {}: {}", label_, printable(take_line(lines)));
  }

  std::string label_;
  std::unique_ptr<PGconn, PqCloser> connection_;
};

}  // namespace

std::unique_ptr<Database> open_postgresql(const std::string& url) {
  return std::make_unique<Postgresql>(url);
}

bool is_postgresql_url(std::string_view place) {
  return place.starts_with("postgresql://") || place.starts_with("postgres://");
}

bool holds_password(const std::string& url) { return url_parts(url).contains("password"); }

}  // namespace jobwatt::site
