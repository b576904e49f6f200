#include "views/html/runs_page.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "views/html/standalone_page.hpp"
#include "views/list/output.hpp"
#include "views/report/phrases.hpp"
#include "web_files.hpp"

namespace jobwatt::views {
namespace {

constexpr std::size_t most_axes = 64;

/// A run is plotted as a group of one, whether or not it succeeded.
std::vector<list::Group> plotted_groups(const list::Listing& listing) {
  if (!listing.keys.empty()) return listing.groups;
  std::vector<list::Group> groups;
  for (const list::Row* row : listing.selected) groups.push_back({row, {row}});
  return groups;
}

/// What the energy can be plotted against. A group has no value for a text that it is not keyed by.
std::vector<const list::Column*> axes_of(const list::Listing& listing) {
  std::vector<const list::Column*> axes{&listing.columns.named("duration_s")};
  for (const list::Column& column : listing.columns.all()) {
    const bool is_key = std::ranges::count(listing.keys, &column) > 0;
    const bool is_users = column.kind == list::Column::Kind::tag ||
                          column.kind == list::Column::Kind::counter || column.name == "name";
    const bool has_values = std::ranges::any_of(listing.selected, [&](const list::Row* row) {
      return is_users && !column.value(*row).is_null();
    });
    if (axes.size() < most_axes &&
        (is_key || (has_values && (listing.keys.empty() || column.spell))))
      axes.push_back(&column);
  }
  return axes;
}

Json axis_json(const list::Column* column) {
  return Object()
      .add("name", column->heading)
      .add("unit", column->name == "duration_s" ? "s" : "")
      .add("isNumeric", static_cast<bool>(column->spell))
      .done();
}

Json point_json(const list::Listing& listing, const list::Group& group,
                const std::vector<const list::Column*>& axes) {
  const auto coordinate = [&](const list::Column* column) {
    if (!column->spell)
      return when(!column->value(*group.first).is_null(), column->shown(*group.first));
    const std::optional<list::Group::Mean> mean = group.mean(*column);
    return mean ? Json(mean->value) : Json();
  };
  std::vector<std::string> label;
  for (const list::Column* key : listing.keys)
    label.push_back(key->heading + '=' + key->shown(*group.first));
  const analysis::RunSummary& first = group.first->run;
  if (label.empty())
    label = {first.id() + (first.tags.empty() ? "" : ": " + tags_phrase(first.tags))};
  const auto joules = group.mean(listing.columns.named("job_share_joules"));
  const analysis::Energy share = group.share();
  const bool is_whole = std::ranges::all_of(group.counted, [](const list::Row* row) {
    return row->run.succeeded() && lower_bound_mark(row->run.share, row->run.duration_s).empty();
  });
  return Object()
      .add("label", join(label, ", "))
      .add("joules", share.known_joules())
      .add("margin", joules ? joules->half_width : std::nullopt)
      .add("energy", joules_phrase(share))
      .add("isComparable", is_whole && !share.is_unresolved())
      .add("values", array_of(axes, coordinate))
      .done();
}

}  // namespace

std::string runs_page(const list::Listing& listing) {
  const Table table = list_table(listing);
  const std::vector<const list::Column*> axes = axes_of(listing);
  std::set<std::string> bases;
  for (const list::Row* row : listing.selected) {
    if (row->run.share.available()) bases.insert(listing.columns.named("basis").shown(*row));
  }
  const std::string title = count_of(listing.selected.size(), "run");
  const Json data =
      Object()
          .add("headline", title)
          .add("bases", bases)
          .add("note", list_note(listing))
          .add("axes", array_of(axes, axis_json))
          .add("points",
               array_of(plotted_groups(listing),
                        [&](const list::Group& group) { return point_json(listing, group, axes); }))
          .add("table", table_json(table))
          .done();
  return standalone_page(title, table.text(""), data, web_files::runs_js);
}

}  // namespace jobwatt::views
