#include "compat/codecarbon/rows.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/typed_time.hpp"
#include "base/units.hpp"
#include "formats/common/csv_cursor.hpp"
#include "formats/common/local_time.hpp"
#include "formats/common/typed_number.hpp"

namespace jobwatt::compat::codecarbon {
namespace {

using Headings = std::vector<std::string>;

constexpr std::size_t most_lines_above_header = 100;
constexpr std::size_t most_columns = 1000;
constexpr double most_kwh = 1e6;
/// Versions 2.5 and later write this for everyone who has named no experiment.
constexpr std::string_view default_experiment = "5b0fa12a-3dd7-45bb-9766-cc326314d9f1";

const Headings& headings_of_version_1() {
  static const Headings headings{"timestamp",    "experiment_id",    "project_name",
                                 "duration",     "emissions",        "energy_consumed",
                                 "country_name", "country_iso_code", "region",
                                 "on_cloud",     "cloud_provider",   "cloud_region"};
  return headings;
}

std::optional<Headings> headings_at(formats::CsvCursor& cursor, char& separator) {
  return cursor.try_as_header(",;\t", separator, [&](char) -> std::optional<Headings> {
    if (cursor.cells().size() > most_columns) return std::nullopt;
    Headings headings;
    for (const std::string_view cell : cursor.cells())
      std::ranges::replace(headings.emplace_back(lower_case(cell)), ' ', '_');
    const auto has = [&](const char* name) { return std::ranges::count(headings, name) == 1; };
    if (has("timestamp") && has("duration") && has("emissions") && has("energy_consumed"))
      return headings;
    return std::nullopt;
  });
}

std::optional<Headings> first_headings(formats::CsvCursor& cursor, char& separator) {
  while (cursor.next(separator) && cursor.line() <= most_lines_above_header) {
    if (auto headings = headings_at(cursor, separator)) return headings;
  }
  return std::nullopt;
}

/// "3.2.9" as numbers; empty for any other text.
std::vector<int> release_of(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string_view part : split(text, '.')) {
    numbers.push_back(parse_integer<int>(part).value_or(0));
  }
  return numbers.size() >= 3 ? numbers : std::vector<int>();
}

/// One line's cells, by the names of their columns.
class Cells {
 public:
  Cells(const Headings& headings, std::vector<std::string_view> cells)
      : headings_(&headings), cells_(std::move(cells)) {
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    // Version 1 appends to a file of any version, and does not look at its header.
    if (place_of("run_id") == 2 && cells_.size() > 5 &&
        cells_.size() <= headings_of_version_1().size() && is_uuid(cells_[1]) &&
        !is_uuid(cells_[2])) {
      headings_ = &headings_of_version_1();
    }
    restore_empty_cells();
  }

  std::string_view operator[](std::string_view name) const {
    const std::size_t place = place_of(name);
    return has_column(name) && place < cells_.size() ? cells_[place] : std::string_view();
  }
  bool has_column(std::string_view name) const { return place_of(name) < headings_->size(); }
  bool empty() const { return cells_.empty(); }
  /// Every version writes Y or N near the end of each row.
  bool fit_header() const {
    return cells_.size() <= headings_->size() && (!has_column("on_cloud") || has_cloud_flag());
  }
  bool reach_last_column() const {
    if (has_column("on_cloud") && !has_cloud_flag()) return false;
    for (const char* name : {"wue", "pue", "on_cloud"}) {
      if (has_column(name)) return !(*this)[name].empty();
    }
    return cells_.size() >= headings_->size();
  }

 private:
  std::size_t place_of(std::string_view name) const {
    return std::ranges::find(*headings_, name) - headings_->begin();
  }

  bool has_cloud_flag() const {
    const std::string flag = lower_case((*this)["on_cloud"]);
    return flag == "y" || flag == "n";
  }

  /// Releases 3.2.9 and 3.3.0 append a row without the cells that have no value, so that later
  /// cells, the PUE among them, stand under the wrong headings.
  void restore_empty_cells() {
    const std::size_t region = place_of("region");
    const std::size_t memory = place_of("ram_total_size");
    if (has_cloud_flag() || !has_column("wue") || !has_column("ram_total_size") ||
        cells_.size() >= headings_->size() || region >= memory ||
        headings_->size() - cells_.size() > memory - region)
      return;
    while (cells_.size() < headings_->size()) {
      const bool is_shifted = release_of((*this)["codecarbon_version"]).empty();
      const std::size_t place = is_shifted ? region : memory - (headings_->size() - cells_.size());
      cells_.emplace(cells_.begin() + static_cast<std::ptrdiff_t>(place));
    }
  }

  const Headings* headings_;
  std::vector<std::string_view> cells_;
};

std::string label_of(std::string_view cell) {
  // The repair may put three bytes in place of the one where the text was cut.
  return printable(repaired_utf8(cell.substr(0, longest_tag_value - 3)));
}

Tags tags_in(const Cells& cells) {
  Tags tags{{"country", label_of(cells["country_iso_code"])}};
  for (const char* name :
       {"region", "cloud_provider", "cloud_region", "tracking_mode", "codecarbon_version"}) {
    tags[name] = label_of(cells[name]);
  }
  if (cells.has_column("run_id") && lower_case(cells["experiment_id"]) != default_experiment)
    tags["experiment_id"] = label_of(cells["experiment_id"]);
  std::erase_if(tags, [](const auto& tag) { return tag.second.empty(); });
  return tags;
}

std::string run_id_in(const Cells& cells, const Usage& usage) {
  const std::string_view id = cells[cells.has_column("run_id") ? "run_id" : "experiment_id"];
  if (is_uuid(id)) return lower_case(id);
  // Version 2 writes "None" for every run if its server gave it no id.
  return digest_hex(
      fmt::format("{} {} {}", cells["timestamp"], cells["project_name"], usage.seconds), 12);
}

class FileReader {
 public:
  explicit FileReader(const fs::path& file)
      : name_(file), text_(read_text_file(file, 1U << 26, Writer::program)), cursor_(text_) {}

  std::vector<Row> read() && {
    headings_ = first_headings(cursor_, separator_).value_or(Headings());
    while (cursor_.next(separator_)) take_line();
    if (rows_.empty()) print_message(name_ + " has no row with figures, so it gives no run");
    set_times();
    return std::move(rows_);
  }

 private:
  std::string place() const { return fmt::format("{}:{}", name_, cursor_.line()); }

  void leave_out(std::string_view reason) const {
    print_message(fmt::format("{}: the row is left out, because {}", place(), reason));
  }

  [[noreturn]] void refuse(const Cells& cells, std::string_view name, std::string_view why) const {
    throw Error(fmt::format(R"({}: {} is "{}", {}; correct or remove that row)", place(), name,
                            label_of(cells[name].substr(0, 40)), why));
  }

  void take_line() {
    const Cells cells(headings_, cursor_.cells());
    if (cells.empty()) return;
    const std::optional<TypedTime> time = parse_typed_time(cells["timestamp"]);
    // Files that were joined have a header each.
    if (auto headings = time ? std::nullopt : headings_at(cursor_, separator_)) {
      headings_ = std::move(*headings);
    } else if (!cursor_.has_line_end() && !cells.reach_last_column()) {
      leave_out("the file ends in the middle of it");
    } else if (!time && cells["timestamp"].find_first_of("0123456789") == std::string::npos) {
      leave_out("it has no timestamp");
    } else if (!time) {
      refuse(cells, "timestamp", "which is no time such as 2024-03-25T10:00:00");
    } else if (!cells.fit_header()) {
      throw Error(place() +
                  ": the row's cells do not fit the header, since on_cloud is neither Y nor N or "
                  "there are too many; correct or remove that row");
    } else if (std::optional<Row> row = row_of(cells)) {
      rows_.push_back(std::move(*row));
      times_.emplace_back(*time, cursor_.line());
    }
  }

  /// Nothing for a cell without a value.
  std::optional<double> number(const Cells& cells, std::string_view name) {
    constexpr std::array no_values{"", "nan", "none", "n/a", "#n/a", "inf"};
    if (std::ranges::count(no_values, lower_case(cells[name])) > 0) return std::nullopt;
    const formats::TypedNumber typed = formats::TypedNumber::of(cells[name]);
    if (const auto plain = decimal_mark_.meaning_of(typed, text_, separator_))
      return parse_real(*plain);
    if (!typed.by_point || !typed.by_comma) refuse(cells, name, "which is not a number");
    if (separator_ == ',') return parse_real(*typed.by_point);  // as CodeCarbon writes it
    refuse(cells, name, fmt::format("which may be {} or {}", *typed.by_point, *typed.by_comma));
  }

  /// Nothing if a figure is absent or negative, as it is where CodeCarbon missed a counter's wrap.
  std::optional<Usage> usage_in(const Cells& cells, bool has_parts) {
    constexpr std::array<std::pair<const char*, double Usage::*>, 6> columns{
        {{"duration", &Usage::seconds},
         {"emissions", &Usage::kg},
         {"energy_consumed", &Usage::kwh},
         {"cpu_energy", &Usage::cpu_kwh},
         {"gpu_energy", &Usage::gpu_kwh},
         {"ram_energy", &Usage::ram_kwh}}};
    Usage usage;
    for (const auto& [name, member] : std::span(columns).first(has_parts ? 6 : 3)) {
      const std::optional<double> value = number(cells, name);
      if (value.value_or(-1) < 0) {
        leave_out(fmt::format("its {} is {}", name, value ? "negative" : "missing"));
        return std::nullopt;
      }
      const bool is_time = member == &Usage::seconds;
      if (*value > (is_time ? longest_run_s : most_kwh))
        refuse(cells, name, is_time ? "which is over 366 days" : "which is over a million");
      usage.*member = *value;
    }
    return usage;
  }

  std::optional<double> memory_seconds(const Cells& cells, const Row& row) {
    const double watts = number(cells, "ram_power").value_or(0);
    if (watts <= 0 || lower_case(cells["tracking_mode"]) != "machine") return std::nullopt;
    const bool power_has_pue = release_of(cells["codecarbon_version"]) >= std::vector{3, 3, 1};
    const double seconds =
        row.usage.ram_kwh * joules_per_kwh / watts / (power_has_pue ? 1 : row.pue.value_or(1));
    return seconds <= longest_run_s ? std::optional(seconds) : std::nullopt;
  }

  int count(const Cells& cells, std::string_view name) {
    return static_cast<int>(std::clamp(number(cells, name).value_or(0), 0.0, 1e6));
  }

  std::optional<Row> row_of(const Cells& cells) {
    const bool has_parts = cells.has_column("cpu_energy") && cells.has_column("gpu_energy") &&
                           cells.has_column("ram_energy");
    const std::optional<Usage> usage = usage_in(cells, has_parts);
    if (!usage) return std::nullopt;
    Row row{.run_id = run_id_in(cells, *usage),
            .task = label_of(cells["task_name"]),
            .usage = *usage,
            .has_parts = has_parts,
            .pue = number(cells, "pue"),
            .project = label_of(cells["project_name"]),
            .tags = tags_in(cells),
            .cpu_model = label_of(cells["cpu_model"]),
            .gpu_model = label_of(cells["gpu_model"]),
            .cpus = count(cells, "cpu_count"),
            .gpus = count(cells, "gpu_count")};
    if (row.task.empty() && cells.has_column("task_name"))
      row.task = fmt::format("task {}", rows_.size() + 1);
    if (row.pue && (*row.pue < 0.01 || *row.pue > 100))
      refuse(cells, "pue", "which is not between 0.01 and 100");
    row.memory_s = memory_seconds(cells, row);
    return row;
  }

  /// A spreadsheet may have written "3/4/2024", and then only the other rows tell what that means.
  void set_times() {
    const auto all_have = [&](std::optional<WallTime> TypedTime::* reading) {
      return std::ranges::all_of(
          times_, [&](const auto& each) { return (each.first.*reading).has_value(); });
    };
    const bool is_day_first = all_have(&TypedTime::day_first);
    const bool is_unclear = is_day_first == all_have(&TypedTime::month_first);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const auto& [time, line] = times_[i];
      if (is_unclear && time.day_first != time.month_first) {
        throw Error(fmt::format(
            "{}:{}: it is unclear whether the day or the month comes first; write dates as "
            "2024-03-25",
            name_, line));
      }
      const WallTime digits = *(is_day_first ? time.day_first : time.month_first);
      rows_[i].written = time.offset ? digits - *time.offset : formats::from_local_time(digits);
    }
  }

  std::string name_;
  std::string text_;
  formats::CsvCursor cursor_;
  char separator_ = ',';
  formats::DecimalMark decimal_mark_;
  Headings headings_;
  std::vector<Row> rows_;
  std::vector<std::pair<TypedTime, std::size_t>> times_;  ///< Of each row, with its line.
};

}  // namespace

bool is_uuid(std::string_view text) {
  constexpr std::string_view shape = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(text, shape, [](char letter, char kind) {
    return kind == '-' ? letter == '-' : std::isxdigit(letter & 0xFF) != 0;
  });
}

bool has_header(std::string_view start) {
  const std::string text = plain_text(std::string(start));
  formats::CsvCursor cursor(text);
  char separator = ',';
  return first_headings(cursor, separator).has_value();
}

std::vector<Row> read_rows(const fs::path& file) { return FileReader(file).read(); }

}  // namespace jobwatt::compat::codecarbon
