#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "views/list/output.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views::list {
namespace {

// A terminal has room for no more. --columns and CSV give the others.
constexpr std::size_t most_shown_tags = 12;
constexpr std::size_t most_shown_counters = 4;

/// Those that one of the selected runs has. A commit that they all have tells nothing.
std::vector<const Column*> telling_columns(const Listing& listing, Column::Kind kind,
                                           std::size_t most) {
  std::vector<const Column*> found;
  for (const Column& column : listing.columns.all()) {
    if (column.kind != kind || found.size() == most || listing.selected.empty()) continue;
    const std::string usual =
        column.name == tag_name::commit ? column.text(*listing.selected.front()) : "";
    if (std::ranges::any_of(listing.selected,
                            [&](const Row* row) { return column.text(*row) != usual; }))
      found.push_back(&column);
  }
  return found;
}

void append_columns(std::vector<const Column*>& columns, const Listing& listing,
                    std::initializer_list<const char*> names) {
  for (const char* name : names) columns.push_back(&listing.columns.named(name));
}

void append_counters(std::vector<const Column*>& columns, const Listing& listing) {
  std::ranges::copy(telling_columns(listing, Column::Kind::counter, most_shown_counters),
                    std::back_inserter(columns));
}

std::vector<const Column*> usual_columns(const Listing& listing) {
  std::vector<const Column*> columns;
  append_columns(columns, listing, {"id", "name", "started_at", "state", "node_count"});
  if (std::ranges::any_of(listing.selected,
                          [](const Row* row) { return row->run.rounds.size() > 1; }))
    append_columns(columns, listing, {"rounds"});
  std::ranges::copy(telling_columns(listing, Column::Kind::tag, most_shown_tags),
                    std::back_inserter(columns));
  append_columns(columns, listing,
                 {"duration_s", "job_share_joules", "hardware_joules", "basis", "co2e_g"});
  append_counters(columns, listing);
  return columns;
}

std::string heading_of(const Column& column) {
  // Table takes the first letter for the alignment.
  return (column.spell ? ">" : "") +
         std::string(column.heading.starts_with('>') && !column.spell ? " " : "") + column.heading;
}

std::string mean_phrase(const Group& group, const Column& column) {
  const std::optional<Group::Mean> mean = group.mean(column);
  if (!mean) return no_figure;
  const analysis::Energy share = group.share();
  if (column.rests_on_energy && share.is_unresolved())
    return column.name == "job_share_joules" ? joules_phrase(share) : no_figure;
  const bool lacks_readings =
      column.rests_on_energy && column.kind == Column::Kind::built_in &&
      std::ranges::any_of(group.counted, [](const Row* row) {
        return !lower_bound_mark(row->run.share, row->run.duration_s).empty();
      });
  return (lacks_readings ? "at least " : "") +
         (column.rests_on_energy ? estimate_mark(share) : "") + column.spell(mean->value) +
         (mean->half_width ? " ± " + column.spell(*mean->half_width) : "");
}

Table group_table(const Listing& listing) {
  const std::vector<const Column*> averaged = averaged_columns(listing);
  Table table;
  for (const Column* key : listing.keys) table.headings.push_back(heading_of(*key));
  table.headings.emplace_back(">runs");
  const bool has_rounds = std::ranges::any_of(
      listing.groups, [](const Group& group) { return group.rounds() > group.counted.size(); });
  if (has_rounds) table.headings.emplace_back(">rounds");
  for (const Column* column : averaged) table.headings.push_back(heading_of(*column));
  table.headings.emplace_back("basis");
  const Column& basis = listing.columns.named("basis");
  for (const Group& group : listing.groups) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const Column* key : listing.keys) cells.push_back(key->shown(*group.first));
    const std::size_t runs = group.counted.size();
    cells.push_back(group.left_out > 0 ? fmt::format("{} of {}", runs, runs + group.left_out)
                                       : std::to_string(runs));
    if (has_rounds) cells.push_back(std::to_string(group.rounds()));
    for (const Column* column : averaged) cells.push_back(mean_phrase(group, *column));
    cells.push_back(runs == 0 ? no_figure : basis.shown(*group.counted.front()));
    if (group.mixes_bases()) cells.back() = "MIXED";
  }
  return table;
}

}  // namespace

std::vector<const Column*> averaged_columns(const Listing& listing) {
  std::vector<const Column*> columns = listing.chosen;
  if (columns.empty()) {
    append_columns(columns, listing, {"duration_s", "job_share_joules", "co2e_g"});
    append_counters(columns, listing);
  }
  std::erase_if(columns, [&](const Column* column) {
    return std::ranges::count(listing.keys, column) > 0 || column->name == "basis" ||
           column->name == "covers" || column->name == "rounds";
  });
  for (const Column* column : columns) {
    if (!column->spell) {
      throw UsageError(
          fmt::format("--columns: {} is no number, so it has no mean; add it to --by instead",
                      printable(column->name)));
    }
  }
  return columns;
}

Table list_table(const Listing& listing) {
  if (!listing.keys.empty()) return group_table(listing);
  const std::vector<const Column*> columns =
      listing.chosen.empty() ? usual_columns(listing) : listing.chosen;
  Table table;
  for (const Column* column : columns) table.headings.push_back(heading_of(*column));
  for (const Row* row : listing.selected) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const Column* column : columns) cells.push_back(column->shown(*row));
  }
  return table;
}

std::string list_note(const Listing& listing) {
  if (listing.groups.empty()) return "";
  std::string note = "Each figure is the mean of one round, with its 95% interval.";
  if (std::ranges::any_of(listing.groups, [](const Group& group) { return group.left_out > 0; }))
    note += " Runs that did not succeed are left out.";
  if (std::ranges::any_of(listing.groups, &Group::mixes_bases))
    note += " MIXED runs differ in their meters; add basis,covers to --by to part them.";
  return note;
}

}  // namespace jobwatt::views::list
