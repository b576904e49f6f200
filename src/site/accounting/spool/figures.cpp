#include "site/accounting/spool/figures.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace jobwatt::site {

analysis::Energy Figures::energy() const {
  return {.joules = joules.value_or(0),
          .estimated_joules = estimated_joules.value_or(0),
          .below_joules = below_joules.value_or(0),
          .above_joules = above_joules.value_or(0),
          .missing_s = missing_s.value_or(0),
          .covers = covers,
          .measured = measured,
          .estimated = estimated};
}

analysis::Energy Figures::facility_energy() const {
  analysis::Energy result = energy();
  const double assumed = facility_joules.value_or(0) - result.joules;
  result.joules += assumed;
  result.estimated_joules += assumed;
  result.estimated |= assumed > 0;
  result.below_joules = facility_below_joules.value_or(0);
  result.above_joules = facility_above_joules.value_or(0);
  return result;
}

analysis::Energy Figures::at_stake() const {
  if (!at_stake_joules) return {};
  return energy().scaled(joules > 0 ? *at_stake_joules / *joules : 0);
}

void Figures::add(const Figures& more) {
  if (more.joules) covers = joules ? covers & more.covers : more.covers;
  measured |= more.measured;
  estimated |= more.estimated;
  for (const FigureColumn& column : figure_columns) {
    Quantity& own = this->*column.member;
    const Quantity& other = more.*column.member;
    if (!other) continue;
    own = column.kind == FigureColumn::peak ? std::max(own, other) : own.value_or(0) + *other;
  }
}

void Figures::take_energy_of(const Figures& other) {
  covers = other.covers;
  measured = other.measured;
  estimated = other.estimated;
  for (const FigureColumn& column : figure_columns) {
    if (column.kind == FigureColumn::energy) this->*column.member = other.*column.member;
  }
}

void Figures::subtract_energy(const Figures& other, double fraction) {
  for (const FigureColumn& column : figure_columns) {
    Quantity& own = this->*column.member;
    if (column.kind != FigureColumn::energy || column.member == &Figures::missing_s) continue;
    if (own) own = std::max(0.0, *own - fraction * (other.*column.member).value_or(0));
  }
}

void Figures::complete_from(const Figures& other) {
  if (!joules) take_energy_of(other);
  for (const FigureColumn& column : figure_columns) {
    Quantity& own = this->*column.member;
    if (column.kind != FigureColumn::energy && !own) own = other.*column.member;
  }
}

std::string format_coverage(analysis::Coverage coverage) {
  return join(analysis::coverage_names(coverage), "+");
}

analysis::Coverage parse_coverage(std::string_view text) {
  analysis::Coverage coverage = 0;
  for (const analysis::Coverage part :
       {analysis::covers_node, analysis::covers_cpu, analysis::covers_dram, analysis::covers_gpu}) {
    if (contains(text, analysis::coverage_names(part).front())) coverage |= part;
  }
  return coverage;
}

void set_basis(Figures& figures, std::string_view basis) {
  figures.measured = basis == "measured" || basis == "mixed";
  figures.estimated = basis == "estimated" || basis == "mixed";
}

}  // namespace jobwatt::site
