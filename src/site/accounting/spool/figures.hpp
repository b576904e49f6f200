#pragma once

#include <array>
#include <optional>

#include "analysis/energy.hpp"

namespace jobwatt::site {

/// What the account adds up, of a job, a part of one or many. An unknown amount is empty.
struct Figures {
  using Quantity = std::optional<double>;

  // The job's share.
  Quantity joules, estimated_joules, below_joules, above_joules, missing_s;
  // The same with overhead and PUE.
  Quantity facility_joules, facility_below_joules, facility_above_joules, co2e_g, cost;
  Quantity duration_s, node_s, cpu_s, gpu_s, max_rss_bytes, read_bytes, written_bytes;
  /// Of the finding that has the most at stake. Empty for a job that could not be advised.
  Quantity at_stake_joules;

  analysis::Coverage covers = 0;
  bool measured = false;
  bool estimated = false;

  analysis::Energy energy() const;
  analysis::Energy facility_energy() const;
  analysis::Energy at_stake() const;
  void add(const Figures& more);
  /// Replaces the energy, and all that is made from it.
  void take_energy_of(const Figures& other);
  /// Takes away a fraction of the other's energy, and of all that is made from it.
  void subtract_energy(const Figures& other, double fraction);
  /// Fills in whatever is unknown here.
  void complete_from(const Figures& other);
};

/// Each is a column of the database and a key of a spooled record.
struct FigureColumn {
  enum Kind { energy, sum, peak };
  const char* name;
  Figures::Quantity Figures::* member;
  Kind kind;
};

inline constexpr auto figure_columns = std::to_array<FigureColumn>({
    {"joules", &Figures::joules, FigureColumn::energy},
    {"estimated_joules", &Figures::estimated_joules, FigureColumn::energy},
    {"below_joules", &Figures::below_joules, FigureColumn::energy},
    {"above_joules", &Figures::above_joules, FigureColumn::energy},
    {"missing_s", &Figures::missing_s, FigureColumn::energy},
    {"facility_joules", &Figures::facility_joules, FigureColumn::energy},
    {"facility_below_joules", &Figures::facility_below_joules, FigureColumn::energy},
    {"facility_above_joules", &Figures::facility_above_joules, FigureColumn::energy},
    {"co2e_g", &Figures::co2e_g, FigureColumn::energy},
    {"cost", &Figures::cost, FigureColumn::energy},
    {"duration_s", &Figures::duration_s, FigureColumn::sum},
    {"node_s", &Figures::node_s, FigureColumn::sum},
    {"cpu_s", &Figures::cpu_s, FigureColumn::sum},
    {"gpu_s", &Figures::gpu_s, FigureColumn::sum},
    {"max_rss_bytes", &Figures::max_rss_bytes, FigureColumn::peak},
    {"read_bytes", &Figures::read_bytes, FigureColumn::sum},
    {"written_bytes", &Figures::written_bytes, FigureColumn::sum},
    {"at_stake_joules", &Figures::at_stake_joules, FigureColumn::energy},
});

/// "node", "cpu+dram", and the inverse. Words that this release does not know are ignored.
std::string format_coverage(analysis::Coverage coverage);
analysis::Coverage parse_coverage(std::string_view text);

/// The inverse of Energy::basis.
void set_basis(Figures& figures, std::string_view basis);

}  // namespace jobwatt::site
