#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/csv_cell.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "views/list/output.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::views::list {
namespace {

constexpr std::size_t most_data_columns = 1000;

/// A flat table whose rows are made when they are asked for.
struct Records {
  std::vector<std::string> names;
  std::size_t count = 0;
  std::function<std::vector<Json>(std::size_t)> row;
};

/// With `typed`, a tag whose values are all numbers becomes one.
Json cell_of(const Column& column, const Row& row, bool typed) {
  if (!typed || column.kind != Column::Kind::tag || !column.spell) return column.value(row);
  const std::optional<double> number = column.number(row);
  if (!number) return {};
  const std::optional<std::int64_t> whole = parse_integer(column.text(row));
  return whole ? Json(*whole) : Json(*number);
}

Records run_records(const Listing& listing, bool typed) {
  std::vector<const Column*> columns = listing.chosen;
  if (columns.empty()) {
    for (const Column& column : listing.columns.all()) columns.push_back(&column);
    // Tags say what a row is about, so they follow its id and name.
    std::stable_partition(columns.begin() + 2, columns.end(),
                          [](const Column* column) { return column->kind == Column::Kind::tag; });
  }
  if (columns.size() > most_data_columns) {
    throw Error(fmt::format(
        "the table would have {} columns, and the limit is {}; choose some with --columns",
        columns.size(), most_data_columns));
  }
  Records records{.count = listing.selected.size(),
                  .row = [&listing, columns, typed](std::size_t i) {
                    std::vector<Json> cells;
                    for (const Column* column : columns)
                      cells.push_back(cell_of(*column, *listing.selected[i], typed));
                    return cells;
                  }};
  for (const Column* column : columns) records.names.push_back(column->name);
  return records;
}

/// The mean, and the two ends of its interval.
std::array<Json, 3> mean_cells(const Group& group, const Column& column) {
  const std::optional<Group::Mean> mean = group.mean(column);
  if (!mean) return {};
  const double margin = mean->half_width.value_or(0);
  return {Json(mean->value), when(mean->half_width.has_value(), mean->value - margin),
          when(mean->half_width.has_value(), mean->value + margin)};
}

Records group_records(const Listing& listing, bool typed) {
  const std::vector<const Column*> averaged = averaged_columns(listing);
  Records records{.count = listing.groups.size()};
  for (const Column* key : listing.keys) records.names.push_back(key->name);
  records.names.insert(records.names.end(), {"runs", "left_out", "mean_missing_s"});
  for (const Column* column : averaged)
    records.names.insert(records.names.end(),
                         {column->name, column->name + "_low", column->name + "_high"});
  std::vector<const Column*> labels{&listing.columns.named("basis"),
                                    &listing.columns.named("covers")};
  std::erase_if(labels,
                [&](const Column* label) { return std::ranges::count(listing.keys, label) > 0; });
  for (const Column* label : labels) records.names.push_back(label->name);
  records.names.emplace_back("mean_too_small_to_resolve");
  records.row = [&listing, averaged, labels, typed](std::size_t i) {
    const Group& group = listing.groups[i];
    std::vector<Json> cells;
    for (const Column* key : listing.keys) cells.push_back(cell_of(*key, *group.first, typed));
    cells.emplace_back(group.counted.size());
    cells.emplace_back(group.left_out);
    cells.emplace_back(group.share().missing_s /
                       static_cast<double>(std::max<std::size_t>(group.rounds(), 1)));
    for (const Column* column : averaged)
      std::ranges::move(mean_cells(group, *column), std::back_inserter(cells));
    for (const Column* label : labels) {
      cells.push_back(group.counted.empty() ? Json() : label->value(*group.counted.front()));
      if (group.mixes_bases()) cells.back() = "mixed";
    }
    cells.emplace_back(group.share().is_unresolved());
    return cells;
  };
  return records;
}

Records records_of(const Listing& listing, bool typed) {
  return listing.keys.empty() ? run_records(listing, typed) : group_records(listing, typed);
}

std::vector<std::string> lines_of(std::size_t count,
                                  const std::function<std::string(std::size_t)>& line) {
  std::vector<std::string> lines(count);
  for_each_in_parallel(count, "", [&](std::size_t i) { lines[i] = line(i); });
  return lines;
}

/// An item on each line.
std::string json_array(std::size_t count, const std::function<Json(std::size_t)>& item) {
  if (count == 0) return "[]\n";
  return "[\n  " +
         join(lines_of(count, [&](std::size_t i) { return json_text(item(i)); }), ",\n  ") +
         "\n]\n";
}

std::string csv_text(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const auto& text = value.get_ref<const std::string&>();
  // A negative number is no formula.
  return parse_real(text) && !text.starts_with('+') ? text : csv_cell(text);
}

Json run_entry(const Row& row) {
  return headline_json(row.run)
      .add("node_count", row.run.nodes.size())
      .add("folder", row.run.folders.front().native())
      .add("round_count", row.run.rounds.size())
      .add("facility", Object()
                           .add("co2e_g", row.co2e_g)
                           .add("cost", row.cost)
                           .add("currency", row.currency)
                           .done())
      .add("counters", counters_json(row.run))
      .done();
}

Json group_entry(const Listing& listing, const Group& group) {
  Json keys = Json::object();
  for (const Column* key : listing.keys) keys[key->name] = key->value(*group.first);
  Json means = Json::object();
  for (const Column* column : averaged_columns(listing)) {
    if (column->name.ends_with("_joules") && column->kind == Column::Kind::built_in) continue;
    const auto [mean, low, high] = mean_cells(group, *column);
    means[column->name] = Object().add("mean", mean).add("low", low).add("high", high).done();
  }
  const analysis::Energy share = group.share();
  const auto bound = [&](std::size_t which) {
    const Json joules = mean_cells(group, listing.columns.named("job_share_joules")).at(which);
    return energy_json(joules.is_null() || share.joules <= 0
                           ? analysis::Energy()
                           : share.scaled(joules.get<double>() / share.joules));
  };
  return Object()
      .add("by", keys)
      .add("runs", array_of(group.counted, [](const Row* row) { return row->run.id(); }))
      .add("left_out", group.left_out)
      .add("round_count", group.rounds())
      .add("mixed_basis", group.mixes_bases())
      .add("job_share", Object()
                            .add("mean_energy", energy_json(share))
                            .add("mean_energy_low", bound(1))
                            .add("mean_energy_high", bound(2))
                            .done())
      .add("means", means)
      .done();
}

}  // namespace

std::string list_csv(const Listing& listing) {
  const Records records = records_of(listing, false);
  const auto line = [](const auto& values) {
    std::vector<std::string> cells;
    for (const auto& value : values) cells.push_back(csv_text(value));
    return join(cells, ",") + '\n';
  };
  return line(records.names) +
         join(lines_of(records.count, [&](std::size_t i) { return line(records.row(i)); }), "");
}

std::string list_records(const Listing& listing) {
  const Records records = records_of(listing, true);
  return json_array(records.count, [&](std::size_t i) {
    std::vector<Json> cells = records.row(i);
    Object object;
    for (std::size_t column = 0; column < cells.size(); ++column)
      object.add(records.names[column].c_str(), std::move(cells[column]));
    return std::move(object).done();
  });
}

std::string list_json(const Listing& listing) {
  if (listing.keys.empty())
    return json_array(listing.selected.size(),
                      [&](std::size_t i) { return run_entry(*listing.selected[i]); });
  return json_array(listing.groups.size(),
                    [&](std::size_t i) { return group_entry(listing, listing.groups[i]); });
}

}  // namespace jobwatt::views::list
