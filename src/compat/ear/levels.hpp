#pragma once

#include <vector>

#include "analysis/spans.hpp"

namespace jobwatt::ear {

struct Level {
  Span span;
  double value = 0;
};

/// A quantity over time as EAR knows it: one mean for each stretch. They are sorted, disjoint and
/// above zero, and between them it is unknown.
using Levels = std::vector<Level>;

double integral(const Levels& levels);
double known_seconds(const Levels& levels);
Levels scaled(Levels levels, double factor);
Levels clipped(const Levels& levels, Span span);

enum class Combining { sum, mean, highest };

/// At each instant, of those that are known there.
Levels combined(const std::vector<Levels>& all, Combining how);
Levels difference(const Levels& whole, const Levels& part);

/// Fills the gaps in `span`, within which `levels` lie, with what they leave of `total`. If that
/// would take an unlikely level, it changes nothing and returns false.
bool fill_gaps(Levels& levels, Span span, double total);
/// The same, but failing that it fills them with the mean and scales all. Returns the factor.
double fit(Levels& levels, Span span, double total);

}  // namespace jobwatt::ear
