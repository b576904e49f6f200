#include "views/list/listing.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"

namespace jobwatt::views::list {
namespace {

/// Numbers come before texts, and those are ordered as people do: "n2" before "n10".
struct SortKey {
  std::optional<double> number;
  std::string text;

  bool is_absent() const { return !number && text.empty(); }
  bool operator<(const SortKey& other) const {
    if (number && other.number) return *number < *other.number;
    return number || other.number ? number.has_value() : naturally_before(text, other.text);
  }
};

SortKey sort_key(const Column& column, const Row& row) {
  return {column.number(row), column.text(row)};
}

bool is_equal(const Column& column, const Row& row, const std::string& value) {
  const std::string text = column.text(row);
  if (column.spell && parse_real(value)) return column.number(row) == parse_real(value);
  // A commit may be given by its start, as in git, and so may a time.
  if ((column.name == tag_name::commit || column.name == "started_at") && value.size() >= 4)
    return text.starts_with(value);
  if (column.kind == Column::Kind::tag) return text == value;
  return text == value || column.shown(row) == value ||
         (column.value(row).is_boolean() && text == lower_case(value));
}

bool holds(const Condition& condition, const Column& column, const Row& row) {
  const std::string& relation = condition.relation;
  if (relation == "=" || relation == "!=")
    return is_equal(column, row, condition.value) == (relation == "=");
  SortKey own = sort_key(column, row);
  if (column.name == "started_at") own.text = own.text.substr(0, condition.value.size());
  const SortKey limit{parse_real(condition.value), condition.value};
  if (own.is_absent() ||
      (column.kind == Column::Kind::tag && own.number.has_value() != limit.number.has_value()))
    return false;
  const SortKey bound{own.number ? limit.number : std::nullopt, limit.text};
  if (own < bound) return relation.starts_with('<');
  return bound < own ? relation.starts_with('>') : relation.ends_with('=');
}

/// A row must meet every condition, but only one of those that give the same column a value.
void keep_matching(std::vector<const Row*>& rows, const std::vector<Condition>& conditions,
                   const Columns& columns) {
  std::map<std::pair<const Column*, std::size_t>, std::vector<const Condition*>> alternatives;
  for (const Condition& condition : conditions) {
    const Column& column = columns.named(condition.column, "where");
    if (column.spell && column.kind != Column::Kind::tag && !condition.value.empty() &&
        !parse_real(condition.value)) {
      throw UsageError(
          fmt::format(R"(--where: {} is a number, so it cannot be "{}"; give it without a unit)",
                      printable(column.name), printable(condition.value)));
    }
    alternatives[{&column, condition.relation == "=" ? 0 : 1 + alternatives.size()}].push_back(
        &condition);
  }
  for (const auto& entry : alternatives) {
    std::erase_if(rows, [&](const Row* row) {
      return std::ranges::none_of(entry.second, [&](const Condition* each) {
        return holds(*each, *entry.first.first, *row);
      });
    });
  }
}

/// Those without a value come last either way.
template <class Item>
void sort_by(std::vector<Item>& items, bool is_descending, auto&& key_of) {
  std::vector<std::pair<SortKey, Item>> keyed;
  for (Item& item : items) keyed.emplace_back(key_of(item), Item()).second = std::move(item);
  std::ranges::stable_sort(keyed, [&](const auto& left, const auto& right) {
    if (left.first.is_absent() || right.first.is_absent()) return !left.first.is_absent();
    return is_descending ? right.first < left.first : left.first < right.first;
  });
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = std::move(keyed[i].second);
}

std::vector<const Column*> columns_named(std::string_view names, const Columns& columns,
                                         const char* flag) {
  std::vector<const Column*> found;
  for (const std::string_view name : split(names, ',')) {
    const Column* column = &columns.named(name, flag);
    if (std::ranges::count(found, column) == 0) found.push_back(column);
  }
  return found;
}

/// For a user who has misjudged what the columns hold.
std::string describe_values(const std::vector<Row>& rows, const std::vector<Condition>& conditions,
                            const Columns& columns) {
  std::set<std::string> phrases;
  for (const Condition& condition : conditions) {
    const Column& column = columns.named(condition.column);
    std::set<std::string, decltype(&naturally_before)> values(&naturally_before);
    for (const Row& row : rows) values.insert(column.text(row));
    values.erase("");
    phrases.insert(
        fmt::format("; {} has {}", column.name,
                    values.empty() ? "no value" : name_a_few({values.begin(), values.end()}, 6)));
  }
  return fmt::format("none of {} matches{}", count_of(rows.size(), "run"),
                     join({phrases.begin(), phrases.end()}, ""));
}

std::vector<Group> groups_of(const std::vector<const Row*>& rows,
                             const std::vector<const Column*>& keys) {
  std::map<std::vector<std::string>, Group> by_key;
  for (const Row* row : rows) {
    std::vector<std::string> key;
    for (const Column* column : keys) key.push_back(column->text(*row));
    Group& group = by_key.try_emplace(std::move(key), Group{row}).first->second;
    if (row->run.succeeded()) {
      group.counted.push_back(row);
    } else {
      ++group.left_out;
    }
  }
  std::vector<Group> groups;
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  for (std::size_t i = keys.size(); i-- > 0;)
    sort_by(groups, false, [&](const Group& group) { return sort_key(*keys[i], *group.first); });
  return groups;
}

}  // namespace

Condition Condition::parse(std::string_view text) {
  const std::size_t start = std::min(text.find_first_of("=!<>"), text.size());
  for (const std::string_view relation : {"!=", "<=", ">=", "==", "=", "<", ">"}) {
    if (!text.substr(start).starts_with(relation) || trim(text.substr(0, start)).empty()) continue;
    if (text.substr(start + relation.size()).find_first_of("<>") == 0) break;
    return {std::string(trim(text.substr(0, start))),
            std::string(relation == "==" ? "=" : relation),
            std::string(trim(text.substr(start + relation.size())))};
  }
  throw UsageError(
      fmt::format(R"(--where cannot be "{}"; it takes a comparison such as size=64 or 'time<60')",
                  printable(text)));
}

std::optional<Group::Mean> Group::mean(const Column& column) const {
  std::vector<double> values;
  for (const Row* row : counted)
    std::ranges::copy(column.samples(*row), std::back_inserter(values));
  if (values.empty()) return std::nullopt;
  const std::optional<analysis::Spread> spread = analysis::spread_of(values);
  return Mean{analysis::mean_of(values), spread ? std::optional(spread->half_width) : std::nullopt};
}

std::size_t Group::rounds() const {
  std::size_t sum = 0;
  for (const Row* row : counted) sum += row->run.rounds.size();
  return sum;
}

analysis::Energy Group::share() const {
  analysis::Energy sum;
  double known = 0;
  for (const Row* row : counted) {
    for (const analysis::RoundSummary& round : row->run.rounds) {
      sum.add_elsewhere(round.share);
      known += round.share.available() ? 1 : 0;
    }
  }
  return sum.scaled(1 / std::max(known, 1.0));
}

bool Group::mixes_bases() const {
  return std::ranges::any_of(counted, [&](const Row* row) {
    const analysis::Energy& usual = counted.front()->run.share;
    return row->run.share.covers != usual.covers || row->run.share.basis() != usual.basis();
  });
}

Listing::Listing(std::vector<Row> all_rows, const Request& request)
    : rows(std::move(all_rows)), columns(rows) {
  // With no run there is no tag, and so no telling a wrong name from a right one.
  if (rows.empty()) return;
  for (const Row& row : rows) selected.push_back(&row);
  keep_matching(selected, request.where, columns);
  if (selected.empty()) why_empty = describe_values(rows, request.where, columns);
  chosen = columns_named(request.columns, columns, "columns");
  keys = columns_named(request.by, columns, "by");
  if (!keys.empty()) groups = groups_of(selected, keys);

  const std::vector<std::string_view> orders = split(request.sort, ',');
  for (std::size_t i = orders.size(); i-- > 0;) {
    const bool is_descending = trim(orders[i]).starts_with('-');
    const Column& column = columns.named(trim(orders[i]).substr(is_descending ? 1 : 0), "sort");
    sort_by(selected, is_descending, [&](const Row* row) { return sort_key(column, *row); });
    sort_by(groups, is_descending, [&](const Group& group) {
      if (!column.spell || std::ranges::count(keys, &column) > 0)
        return sort_key(column, *group.first);
      const std::optional<Group::Mean> mean = group.mean(column);
      return mean ? SortKey{mean->value} : SortKey();
    });
  }
}

}  // namespace jobwatt::views::list
