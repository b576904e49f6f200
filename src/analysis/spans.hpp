#pragma once

#include <map>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::analysis {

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
/// The parts of `spans` that are not in `taken`.
Spans without(const Spans& spans, const Spans& taken);

/// A union of spans that grows, at a cost that does not grow with it.
class SpanUnion {
 public:
  void add(const Spans& spans);
  /// Those that reach into the time from the first of `spans` to the last.
  Spans around(const Spans& spans) const;

 private:
  std::map<Instant, Instant> begins_;  ///< By their end.
};

/// How many of several spans cover each instant.
class Concurrency {
 public:
  Concurrency() = default;
  /// They may overlap, and come in any order.
  explicit Concurrency(const Spans& spans);
  /// One over that number, averaged over `span`. It is exactly 1 where no two overlap.
  double equal_part(Span span) const;

 private:
  struct Edge {
    Instant time;
    double ceded_s;  ///< The integral of `ceded_part` up to here.
    double ceded_part;
  };
  double ceded_s(Instant time) const;

  std::vector<Edge> edges_;
};

}  // namespace jobwatt::analysis
