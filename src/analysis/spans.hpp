#pragma once

#include <vector>

#include "base/clock.hpp"

namespace jobwatt {

struct Span {
  Instant begin;
  Instant end;

  double seconds() const { return to_seconds(end - begin); }
};

/// Sorted and disjoint, once made by `unite`.
using Spans = std::vector<Span>;

Spans unite(Spans spans);
double total_seconds(const Spans& spans);
bool overlap(const Spans& left, const Spans& right);
bool includes(const Spans& spans, Instant time);
/// The first begin or end after `time`, or Instant::max().
Instant next_edge(const Spans& spans, Instant time);

}  // namespace jobwatt
