#pragma once

#include <vector>

#include "analysis/spans.hpp"

namespace jobwatt::compat::ear {

struct SpanMean {
  analysis::Span span;
  double value = 0;
};

/// A quantity over time as EAR knows it: one mean for each span. They are sorted, disjoint and
/// above zero, and between them it is unknown.
using SpanMeans = std::vector<SpanMean>;

double integral(const SpanMeans& levels);
double known_seconds(const SpanMeans& levels);
SpanMeans scaled(SpanMeans levels, double factor);
SpanMeans clipped(const SpanMeans& levels, analysis::Span span);

enum class Aggregation { sum, mean, highest };

/// Combines, at each instant, the values that are known then.
SpanMeans combined(const std::vector<SpanMeans>& all, Aggregation how);
SpanMeans difference(const SpanMeans& whole, const SpanMeans& part);

/// Fills the gaps in `span`, within which `levels` lie, with what they leave of `total`. If that
/// would take an unlikely level, it changes nothing and returns false.
bool fill_gaps(SpanMeans& levels, analysis::Span span, double total);
/// The same, but failing that it fills them with the mean and scales all. Returns the factor.
double fit(SpanMeans& levels, analysis::Span span, double total);

}  // namespace jobwatt::compat::ear
