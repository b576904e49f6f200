#include "compat/ear/join.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/csv_cell.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "compat/ear/row_reader.hpp"
#include "compat/ear/row_writer.hpp"

namespace jobwatt::compat::ear {
namespace {

/// By file.
using LinesByFile = std::map<std::size_t, std::set<std::size_t>>;

LinesByFile lines_of(const std::map<std::int64_t, JobRows>& jobs, FileKind kind) {
  LinesByFile lines;
  for (const auto& [id, job] : jobs) {
    for (const auto& [host, node] : job) {
      for (const auto& [app, rows] : node.by_app) {
        if (kind == FileKind::loops) {
          for (const LoopRow& row : rows.loops) lines[row.origin.file].insert(row.origin.line);
          continue;
        }
        for (const AppRow& row : rows.apps) {
          // A summary has none of the columns of the joined files.
          if (!row.is_of_summary) lines[row.origin.file].insert(row.origin.line);
        }
      }
    }
  }
  return lines;
}

/// Every column that any of the files has, in the order in which they first appear.
class JoinedHeader {
 public:
  /// Where each of these columns goes.
  std::vector<std::size_t> places_of(const Columns& columns) {
    std::vector<std::size_t> places;
    std::map<std::string, int> uses;
    for (std::size_t place = 0; place < columns.names().size(); ++place) {
      const std::string name = columns.current_name(place);
      const std::string key = column_key(name);
      const auto [entry, is_new] = places_.try_emplace({key, uses[key]++}, places_.size());
      if (is_new) current_names_.push_back(name);
      places.push_back(entry->second);
    }
    if (first_names_.empty()) first_names_ = columns.names();
    return places;
  }

  std::size_t size() const { return places_.size(); }

  /// Generations give one name different meanings, so a mixture of them takes today's names.
  std::string line() const {
    std::vector<std::string> names = first_names_.size() == size() ? first_names_ : current_names_;
    for (std::string& name : names) {
      for (char& c : name)
        c = c == ' ' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      name = csv_cell(name, ';');
    }
    return join(names, ";") + '\n';
  }

 private:
  std::map<std::pair<std::string, int>, std::size_t> places_;
  std::vector<std::string> first_names_;
  std::vector<std::string> current_names_;
};

std::string cell_as_ear_writes(const RowReader& table, std::size_t place) {
  const std::string_view cell = table.text(place);
  if (cell.empty()) return " ";
  if (!table.columns().is_text(place)) {
    if (cell == "-nan" || cell == "-inf") return std::string(cell);
    if (auto number = table.plain_number(place)) return std::move(*number);
  }
  return csv_cell(cell, ';');
}

struct JoinedRow {
  std::string text;
  std::size_t cells = 0;
  std::size_t names = 0;  ///< In a header that it is a whole row of; 0 if it was cut.
};

JoinedRow joined_row(const RowReader& table, const std::vector<std::size_t>& places) {
  std::vector<std::string> cells;
  for (std::size_t place = 0; place < table.cells(); ++place) {
    cells.resize(std::max(cells.size(), places[place] + 1), "0");
    cells[places[place]] = cell_as_ear_writes(table, place);
  }
  const bool in_place = std::ranges::is_sorted(places) && places.back() + 1 == places.size();
  return {join(cells, ";"), cells.size(),
          in_place && table.columns().allows(table.cells()) ? places.size() : 0};
}

void write_joined(const std::vector<fs::path>& files, const LinesByFile& lines,
                  formats::OutputFile file) {
  JoinedHeader header;
  std::vector<JoinedRow> rows;
  ProgressBar bar("Joining EAR's files", files.size());
  for (const auto& [source, wanted] : lines) {
    RowReader table(files[source]);
    std::vector<std::size_t> places;
    for (std::size_t headers = 0; table.next();) {
      if (!wanted.contains(table.line())) continue;
      if (std::exchange(headers, table.headers()) != table.headers()) {
        places = header.places_of(table.columns());
      }
      rows.push_back(joined_row(table, places));
    }
    bar.show(source + 1);
  }
  file.write(header.line());
  for (const JoinedRow& row : rows) {
    file.write(row.text);
    for (auto cell = row.cells; row.names != header.size() && cell < header.size(); ++cell) {
      file.write(";0");
    }
    file.write("\n");
  }
  file.close();
}

}  // namespace

void join_files(const std::vector<fs::path>& files, const std::map<std::int64_t, JobRows>& jobs,
                const fs::path& folder, formats::OutputFolder& out) {
  for (const FileKind kind : {FileKind::apps, FileKind::loops}) {
    const std::string_view name = kind == FileKind::apps ? joined_apps_name : joined_loops_name;
    const LinesByFile lines = lines_of(jobs, kind);
    std::error_code absent;
    const bool is_the_original =
        lines.size() == 1 && fs::equivalent(files[lines.begin()->first], folder / name, absent);
    if (is_the_original) continue;
    if (lines.empty()) {
      out.write(name, RowWriter(kind).header());
    } else {
      write_joined(files, lines, out.open(name));
    }
  }
}

}  // namespace jobwatt::compat::ear
