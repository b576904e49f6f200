#include "compat/parsec/peek.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/units.hpp"
#include "compat/parsec/reader_layouts.hpp"
#include "views/report/table.hpp"

namespace jobwatt::compat::peek {
namespace {

using measure::parsec::Level;

/// Without the stand-ins for fields that a counter's name lacks.
std::string name_of(const measure::parsec::Property& property) {
  return property.space == "_" && property.task_class == "_" ? property.name : property.full_name();
}

const char* owner_of(Level level) { return std::array{"node", "vp", "thread"}.at(level); }

/// Calls `visit(level, block, name, value)`.
void for_each_value(const measure::parsec::Contents& contents, auto&& visit) {
  for (const Level level : measure::parsec::levels) {
    const measure::parsec::Section& section = contents.schema.sections[level];
    for (int block = 0; block < section.blocks; ++block) {
      for (std::size_t i = 0; i < section.properties.size(); ++i) {
        visit(level, block, name_of(section.properties[i]), contents.at(level, block, i));
      }
    }
  }
}

std::string json_line(Object&& object) { return json_text(std::move(object).done()) + '\n'; }

Object rank_object(const RankSnapshot& rank) {
  return Object().add("rank", rank.contents.schema.rank).add("host", text_or_null(rank.host));
}

/// What all ranks have between them.
struct AllNames {
  std::map<std::string, std::pair<measure::parsec::Type, Level>> counters;
  std::set<std::string> regions;

  explicit AllNames(const JobSnapshot& snapshot) {
    for (const RankSnapshot& rank : snapshot.ranks) {
      for (const Level level : measure::parsec::levels) {
        for (const measure::parsec::Property& each :
             rank.contents.schema.sections[level].properties) {
          counters.try_emplace(name_of(each), each.type, level);
        }
      }
      for (const auto& [name, use] : rank.regions) regions.insert(name);
    }
  }
};

int threads_of(const RankSnapshot& rank) {
  return rank.contents.schema.sections[measure::parsec::per_eu].blocks;
}

std::string header_json(const JobSnapshot& snapshot) {
  const AllNames names(snapshot);
  const auto rank_json = [](const RankSnapshot& rank) {
    return rank_object(rank).add("threads", threads_of(rank)).done();
  };
  const auto counter_json = [](const auto& entry) {
    return Object()
        .add("name", entry.first)
        .add("type", to_string(entry.second.first))
        .add("per", owner_of(entry.second.second))
        .done();
  };
  const auto series_json = [](const auto& entry) {
    return Object().add("name", entry.first).add("unit", entry.second).done();
  };
  return json_line(Object()
                       .add("ranks", array_of(snapshot.ranks, rank_json))
                       .add("counters", array_of(names.counters, counter_json))
                       .add("regions", Json(names.regions))
                       .add("series", array_of(snapshot.series, series_json)));
}

std::string data_json(const JobSnapshot& snapshot) {
  const auto region_json = [](const auto& entry) {
    return Object()
        .add("name", entry.first)
        .add("calls", entry.second.calls)
        .add("own_s", to_seconds(entry.second.own))
        .done();
  };
  const auto rank_json = [&](const RankSnapshot& rank) {
    Json counters = Json::array();
    for_each_value(rank.contents, [&](Level level, int block, const std::string& name,
                                      const measure::parsec::Value& value) {
      counters.push_back(Object()
                             .add("name", name)
                             .add(owner_of(level), block)
                             .add("value", std::visit([](auto held) { return Json(held); }, value))
                             .done());
    });
    return rank_object(rank)
        .add("counters", std::move(counters))
        .add("regions", array_of(rank.regions, region_json))
        .done();
  };
  return json_line(Object()
                       .add("at", format_utc(std::chrono::system_clock::now()))
                       .add("running", snapshot.running)
                       .add("ranks", array_of(snapshot.ranks, rank_json)));
}

std::string tables_text(std::initializer_list<const views::Table*> tables) {
  std::string text;
  for (const views::Table* table : tables) {
    if (!table->rows.empty()) text += (text.empty() ? "" : "\n") + table->text("");
  }
  return text;
}

std::string host_cell(const RankSnapshot& rank) { return rank.host.empty() ? "-" : rank.host; }

std::string header_tables(const JobSnapshot& snapshot) {
  const AllNames names(snapshot);
  views::Table ranks{.headings = {">Rank", "Host", ">Threads"}};
  views::Table counters{.headings = {"Counter", "Type", "Per"}};
  views::Table regions{.headings = {"Region"}};
  views::Table series{.headings = {"Series", "Unit"}};
  for (const RankSnapshot& rank : snapshot.ranks) {
    ranks.rows.push_back({std::to_string(rank.contents.schema.rank), host_cell(rank),
                          std::to_string(threads_of(rank))});
  }
  for (const auto& [name, kind] : names.counters) {
    counters.rows.push_back({name, std::string(to_string(kind.first)), owner_of(kind.second)});
  }
  for (const std::string& name : names.regions) regions.rows.push_back({name});
  for (const auto& [name, unit] : snapshot.series) series.rows.push_back({name, unit});
  return tables_text({&ranks, &counters, &regions, &series});
}

std::string data_tables(const JobSnapshot& snapshot) {
  views::Table counters{.headings = {">Rank", "Host", ">Thread", "Counter", ">Value"}};
  views::Table regions{.headings = {">Rank", "Host", "Region", ">Calls", ">Own time"}};
  for (const RankSnapshot& rank : snapshot.ranks) {
    const std::string number = std::to_string(rank.contents.schema.rank);
    for_each_value(rank.contents, [&](Level level, int block, const std::string& name,
                                      const measure::parsec::Value& value) {
      counters.rows.push_back(
          {number, host_cell(rank),
           level == measure::parsec::per_eu ? std::to_string(block)
                                            : fmt::format("{} {}", owner_of(level), block),
           name, std::visit([](auto held) { return fmt::format("{}", held); }, value)});
    });
    for (const auto& [name, use] : rank.regions) {
      regions.rows.push_back({number, host_cell(rank), name, std::to_string(use.calls),
                              format_seconds(to_seconds(use.own))});
    }
  }
  const std::string tables = tables_text({&counters, &regions});
  return fmt::format("{}{}\n{}", format_utc(std::chrono::system_clock::now()),
                     snapshot.running ? "" : ", ended",
                     tables.empty() ? "No counter or region has been recorded.\n" : tables);
}

/// What is counted. PaRSEC's layouts describe one rank, the first.
std::string header_text(const JobSnapshot& snapshot, Layout layout) {
  if (layout == Layout::json) return header_json(snapshot);
  if (layout == Layout::text) return header_tables(snapshot);
  const measure::parsec::Schema schema =
      snapshot.ranks.empty() ? measure::parsec::Schema() : snapshot.ranks.front().contents.schema;
  return (layout == Layout::parsec ? outline_text(schema) : "") + xml_text(schema);
}

/// One round of values. `is_first` adds what PaRSEC's reader prints only once.
std::string values_text(const JobSnapshot& snapshot, Layout layout, bool is_first) {
  if (layout == Layout::json) return data_json(snapshot);
  if (layout == Layout::text) return (is_first ? "" : "\n") + data_tables(snapshot);
  std::string text;
  for (const RankSnapshot& rank : snapshot.ranks) {
    if (is_first && text.empty()) text = outline_text(rank.contents.schema);
    text += data_text(rank.contents);
  }
  return text;
}

/// The end of a job is noticed this soon, however seldom values are wanted.
constexpr Nanos longest_pause = 1s;

JobSnapshot narrowed(JobSnapshot snapshot, std::optional<int> rank, bool may_still_come) {
  if (!rank) return snapshot;
  std::erase_if(snapshot.ranks,
                [&](const RankSnapshot& each) { return each.contents.schema.rank != *rank; });
  if (snapshot.ranks.empty() && !(may_still_come && snapshot.running)) {
    throw Error(fmt::format("nothing is known of a rank {}; without --rank, all are shown", *rank));
  }
  return snapshot;
}

}  // namespace

void show_header(SnapshotSource& source, const PeekOptions& options, const views::Output& out) {
  out(header_text(narrowed(source.take_snapshot(), options.rank, false), options.layout));
}

void show_data(SnapshotSource& source, const PeekOptions& options, const views::Output& out) {
  Deadline due = after(0s);
  for (bool is_first = true;;) {
    const bool is_due = passed(due);
    const JobSnapshot snapshot =
        narrowed(source.take_snapshot(), options.rank, options.every.has_value());
    if (is_due || !snapshot.running) {
      out(values_text(snapshot, options.layout, std::exchange(is_first, false)));
      if (!options.every || !snapshot.running) return;
      due = std::max(due + *options.every, after(0s));
    }
    std::this_thread::sleep_until(std::min(due, after(longest_pause)));
  }
}

}  // namespace jobwatt::compat::peek
