#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "base/json.hpp"
#include "settings/settings.hpp"

namespace jobwatt::views::list {

struct Row {
  analysis::RunSummary run;
  std::optional<double> co2e_g;
  std::optional<double> cost;
  std::string currency;
};

Row row_of(analysis::RunSummary run, const Settings& settings);

/// Oldest first. Throws Error.
std::vector<Row> load_rows(const std::vector<fs::path>& folders, const Settings& settings);

struct Column {
  enum class Kind { built_in, tag, counter, counter_per_joule };

  std::string name;     ///< In CSV, and for --where, --sort, --columns and --by.
  std::string heading;  ///< For people.
  /// A number, a text, a truth or null. A tag is always text.
  std::function<Json(const Row&)> value;
  /// Only a column of numbers has it.
  std::function<std::string(double)> spell;
  /// For people, where the value alone does not do.
  std::function<std::string(const Row&)> phrase;
  /// Where it is known for each round.
  std::function<std::optional<double>(const Row&, const analysis::RoundSummary&)> of_round;
  bool adds_up_rounds = false;
  bool rests_on_energy = false;  ///< It is an estimate if the energy is.
  Kind kind = Kind::built_in;
  std::vector<std::string> aliases;

  std::optional<double> number(const Row& row) const;
  /// The value in full; empty if there is none.
  std::string text(const Row& row) const;
  std::string shown(const Row& row) const;
  /// A value for each round, or one for the run's mean round.
  std::vector<double> samples(const Row& row) const;
};

/// All that can be asked of some runs: what every run has, then their tags and their counters.
class Columns {
 public:
  /// Throws Error if there are too many.
  explicit Columns(std::span<const Row> rows);

  const std::vector<Column>& all() const { return columns_; }
  /// Throws UsageError that names the flag.
  const Column& named(std::string_view name, std::string_view flag = "") const;

 private:
  std::vector<Column> columns_;
};

}  // namespace jobwatt::views::list
