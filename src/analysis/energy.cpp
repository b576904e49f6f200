#include "analysis/energy.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

void add_amounts(Energy& sum, const Energy& other) {
  sum.joules += other.joules;
  sum.estimated_joules += other.estimated_joules;
  sum.below_joules += other.below_joules;
  sum.above_joules += other.above_joules;
  sum.measured |= other.measured;
  sum.estimated |= other.estimated;
}

}  // namespace

std::vector<std::string> coverage_names(Coverage coverage) {
  if (coverage == covers_node) return {"node"};
  std::vector<std::string> names;
  if ((coverage & covers_cpu) != 0) names.emplace_back("cpu");
  if ((coverage & covers_dram) != 0) names.emplace_back("dram");
  if ((coverage & covers_gpu) != 0) names.emplace_back("gpu");
  return names;
}

std::string_view Energy::basis() const {
  if (measured) return estimated ? "mixed" : "measured";
  return estimated ? "estimated" : "unavailable";
}

void Energy::add_hardware(const Energy& other) {
  covers |= other.covers;
  missing_s = std::max(missing_s, other.missing_s);
  add_amounts(*this, other);
}

void Energy::add_elsewhere(const Energy& other) {
  if (other.available()) covers = available() ? covers & other.covers : other.covers;
  missing_s += other.missing_s;
  add_amounts(*this, other);
}

Energy Energy::scaled(double factor) const {
  Energy result = *this;
  result.joules *= factor;
  result.estimated_joules *= factor;
  result.below_joules *= factor;
  result.above_joules *= factor;
  return result;
}

void Split::add_elsewhere(const Split& more) {
  cpu.add_elsewhere(more.cpu);
  dram.add_elsewhere(more.dram);
  gpu.add_elsewhere(more.gpu);
  other.add_elsewhere(more.other);
}

}  // namespace jobwatt::analysis
