#include "compat/ear/span_means.hpp"

#include <algorithm>

namespace jobwatt::compat::ear {
namespace {

/// A small error in a total makes a great one in a short gap.
constexpr double highest_likely_rise = 1.25;

SpanMeans with_gaps_at(const SpanMeans& levels, analysis::Span span, double value) {
  SpanMeans whole;
  Instant reached = span.begin;
  for (const SpanMean& level : levels) {
    if (level.span.begin > reached) whole.push_back({{reached, level.span.begin}, value});
    whole.push_back(level);
    reached = level.span.end;
  }
  if (span.end > reached) whole.push_back({{reached, span.end}, value});
  return whole;
}

std::vector<Instant> edges_of(const std::vector<SpanMeans>& all) {
  std::vector<Instant> edges;
  for (const SpanMeans& levels : all) {
    for (const SpanMean& level : levels)
      edges.insert(edges.end(), {level.span.begin, level.span.end});
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

}  // namespace

double integral(const SpanMeans& levels) {
  double sum = 0;
  for (const SpanMean& level : levels) sum += level.value * level.span.seconds();
  return sum;
}

double known_seconds(const SpanMeans& levels) {
  Nanos sum{};
  for (const SpanMean& level : levels) sum += level.span.end - level.span.begin;
  return to_seconds(sum);
}

SpanMeans scaled(SpanMeans levels, double factor) {
  for (SpanMean& level : levels) level.value *= factor;
  return levels;
}

SpanMeans clipped(const SpanMeans& levels, analysis::Span span) {
  SpanMeans inside;
  for (const SpanMean& level : levels) {
    const analysis::Span part{std::max(level.span.begin, span.begin),
                              std::min(level.span.end, span.end)};
    if (part.begin < part.end) inside.push_back({part, level.value});
  }
  return inside;
}

SpanMeans combined(const std::vector<SpanMeans>& all, Aggregation how) {
  const std::vector<Instant> edges = edges_of(all);
  std::vector<double> values(edges.size());
  std::vector<int> counts(edges.size());
  for (const SpanMeans& levels : all) {
    for (const auto& [span, value] : levels) {
      std::size_t i = std::ranges::lower_bound(edges, span.begin) - edges.begin();
      for (; edges[i] < span.end; ++i) {
        values[i] = how == Aggregation::highest ? std::max(values[i], value) : values[i] + value;
        ++counts[i];
      }
    }
  }
  SpanMeans result;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (values[i] <= 0) continue;
    result.push_back(
        {{edges[i], edges[i + 1]}, values[i] / (how == Aggregation::mean ? counts[i] : 1)});
  }
  return result;
}

SpanMeans difference(const SpanMeans& whole, const SpanMeans& part) {
  return part.empty() ? whole : combined({whole, scaled(part, -1)}, Aggregation::sum);
}

bool fill_gaps(SpanMeans& levels, analysis::Span span, double total) {
  const double gap_s = span.seconds() - known_seconds(levels);
  if (gap_s <= 0) return false;
  double highest = total / span.seconds();
  for (const SpanMean& level : levels) highest = std::max(highest, level.value);
  const double value = (total - integral(levels)) / gap_s;
  if (value <= 0 || value > highest * highest_likely_rise) return false;
  levels = with_gaps_at(levels, span, value);
  return true;
}

double fit(SpanMeans& levels, analysis::Span span, double total) {
  if (fill_gaps(levels, span, total)) return 1;
  levels = with_gaps_at(levels, span, total / span.seconds());
  const double factor = total / integral(levels);
  levels = scaled(std::move(levels), factor);
  return factor;
}

}  // namespace jobwatt::compat::ear
