#include "site/accounting/account/query.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "site/accounting/account/calendar.hpp"
#include "site/accounting/account/reconcile.hpp"

namespace jobwatt::site {
namespace {

constexpr std::string_view tag_prefix = "tag:";

struct Grouping {
  std::string_view name;
  std::vector<KeyColumn> keys;
};

const std::vector<Grouping>& groupings() {
  constexpr const char* moment = "%Y-%m-%dT%H:%M:%SZ";
  const KeyColumn user{"user", "user_name"};
  const KeyColumn account{"account", "account"};
  const KeyColumn partition{"partition", "partition_name"};
  const KeyColumn cluster{"cluster", "cluster"};
  const KeyColumn advice{.name = "advice", .sql = "advice", .is_last_in_csv = true};
  // The database sums days, which are then put together: its dialects share no calendar.
  const auto period = [](const char* name, const char* layout) {
    return Grouping{name, {{name, "end_s / 86400", layout, 86400}}};
  };
  static const std::vector<Grouping> all{
      {"job",
       {{"job_id", "coalesce(het_job, job_id)"},
        {.name = "array_task", .sql = "array_task", .is_last_in_csv = true},
        cluster,
        {"restart", "restart"},
        {"started_at", "start_s", moment},
        {"ended_at", "end_s", moment},
        user,
        account,
        partition,
        {"name", "name"},
        {"route", "route"},
        {"implausible", "implausible"},
        advice}},
      {"user", {user}},
      {"account", {account}},
      {"partition", {partition}},
      {"name", {{"name", "name"}}},
      {"advice", {advice}},
      {"node", {{"node", "node"}}},
      {"cluster", {cluster}},
      {"coverage", {{"coverage", "covers"}}},
      period("day", "%Y-%m-%d"),
      period("week", "%G-W%V"),
      period("month", "%Y-%m"),
      period("year", "%Y")};
  return all;
}

Period period_option(const std::string& flag, const std::string& text) {
  if (const auto period = parse_period(text)) return *period;
  throw UsageError(fmt::format(
      R"(--{} cannot be "{}"; it takes 2026, 2026-03, 2026-03-05 or 2026-03-05T10:00+01:00)", flag,
      printable(text)));
}

void choose_period(Query& query, const std::map<std::string, std::string>& options) {
  for (const auto& [flag, text] : options) {
    if (flag != "in" && flag != "since" && flag != "before") continue;
    const Period period = period_option(flag, text);
    if (flag != "before") query.since = std::max(query.since, std::optional(period.begin));
    if (flag == "since") continue;
    const std::int64_t end = flag == "in" ? period.end : period.begin;
    query.before = std::min(query.before.value_or(end), end);
  }
  if (query.since && query.before && *query.since >= *query.before) {
    throw UsageError("--since, --before and --in leave no time between them");
  }
}

std::vector<std::string> filter_values(std::string_view flag, const std::string& text) {
  if (flag == "node" && text.find_first_of(",[") != std::string::npos) {
    throw UsageError("--node takes one node; --by node shows each");
  }
  std::vector<std::string> values;
  for (const std::string_view value : split(text, ',')) values.emplace_back(value);
  if (values.empty()) values.emplace_back();
  return values;
}

std::vector<std::string> job_ids_in(const std::string& text) {
  std::vector<std::string> ids;
  for (const std::string& id : filter_values("job", text)) {
    // It may also be a run's id.
    ids.insert(ids.end(), {id, key_of_lone_run(id), plain_job_id(id)});
  }
  return ids;
}

}  // namespace

std::string KeyColumn::format(const SqlValue& value) const {
  if (name.starts_with(tag_prefix)) {
    const std::string start = name.substr(tag_prefix.size()) + '=';
    const std::string lines = text_in(value);
    for (const std::string_view line : split(lines, '\n')) {
      if (line.starts_with(start)) return std::string(line.substr(start.size()));
    }
    return "";
  }
  if (layout == nullptr || !number_in(value)) return text_in(value);
  // The clock's nanoseconds hold no more, and a log may say anything.
  const std::int64_t seconds =
      std::clamp<std::int64_t>(integer_in(value) * unit_s, 0, 9'000'000'000);
  return format_utc(WallTime(std::chrono::seconds(seconds)), layout);
}

std::vector<std::string> grouping_names() {
  std::vector<std::string> names;
  for (const Grouping& grouping : groupings()) names.emplace_back(grouping.name);
  names.push_back(fmt::format("{}NAME", tag_prefix));
  return names;
}

std::vector<KeyColumn> keys_by(std::string_view names) {
  Query query;
  for (const std::string_view name : split(names, ',')) {
    // The database sums the jobs whose tags are all alike, so no tag's name becomes SQL.
    if (trim(name).starts_with(tag_prefix) && trim(name) != tag_prefix) {
      if (!query.has_key(trim(name))) query.keys.push_back({std::string(trim(name)), "tags"});
      continue;
    }
    const auto grouping = std::ranges::find(groupings(), trim(name), &Grouping::name);
    if (grouping == groupings().end()) {
      throw UsageError(fmt::format(R"(--by cannot be "{}"; it takes {}, or several with commas)",
                                   printable(name), join(grouping_names(), ", ")));
    }
    for (const KeyColumn& key : grouping->keys) {
      if (!query.has_key(key.name)) query.keys.push_back(key);
    }
  }
  return query.keys;
}

bool Query::has_key(std::string_view name) const {
  return std::ranges::any_of(keys, [&](const KeyColumn& key) { return key.name == name; });
}

Query Query::of(const std::map<std::string, std::string>& options) {
  const auto by = options.find("by");
  const char* standard = options.contains("job") ? "job" : "user";
  Query query{.keys = keys_by(by == options.end() || by->second.empty() ? standard : by->second),
              .include_implausible = options.contains("include-implausible")};
  for (const char* flag : {"user", "account", "partition", "node", "cluster"}) {
    if (!options.contains(flag)) continue;
    query.filters[keys_by(flag).front().sql] = filter_values(flag, options.at(flag));
  }
  if (options.contains("job")) query.job_ids = job_ids_in(options.at("job"));
  choose_period(query, options);
  if (const auto sort = options.find("sort"); sort != options.end())
    query.order = sort->second == "at-stake" ? &Figures::at_stake_joules : &Figures::joules;
  if (options.contains("top")) {
    if (!query.order) query.order = &Figures::joules;
    query.top = parse_integer<std::size_t>(options.at("top"));
    if (!(query.top > 0)) {
      throw UsageError(
          fmt::format(R"(--top cannot be "{}"; it takes a number of rows)", options.at("top")));
    }
  }
  return query;
}

}  // namespace jobwatt::site
