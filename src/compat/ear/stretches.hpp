#pragma once

#include <vector>

#include "analysis/spans.hpp"

namespace jobwatt::compat::ear {

struct Stretch {
  analysis::Span span;
  double value = 0;
};

/// A quantity over time as EAR knows it: one mean for each stretch. They are sorted, disjoint and
/// above zero, and between them it is unknown.
using Stretches = std::vector<Stretch>;

double integral(const Stretches& levels);
double known_seconds(const Stretches& levels);
Stretches scaled(Stretches levels, double factor);
Stretches clipped(const Stretches& levels, analysis::Span span);

enum class Aggregation { sum, mean, highest };

/// At each instant, of those that are known there.
Stretches combined(const std::vector<Stretches>& all, Aggregation how);
Stretches difference(const Stretches& whole, const Stretches& part);

/// Fills the gaps in `span`, within which `levels` lie, with what they leave of `total`. If that
/// would take an unlikely level, it changes nothing and returns false.
bool fill_gaps(Stretches& levels, analysis::Span span, double total);
/// The same, but failing that it fills them with the mean and scales all. Returns the factor.
double fit(Stretches& levels, analysis::Span span, double total);

}  // namespace jobwatt::compat::ear
