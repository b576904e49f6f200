#include "analysis/spans.hpp"

#include <algorithm>

namespace jobwatt {
namespace {

Spans::const_iterator first_ending_after(const Spans& spans, Instant time) {
  return std::ranges::upper_bound(spans, time, {}, &Span::end);
}

}  // namespace

Spans unite(Spans spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  Spans united;
  for (const Span& span : spans) {
    if (span.end <= span.begin) continue;
    if (!united.empty() && span.begin <= united.back().end) {
      united.back().end = std::max(united.back().end, span.end);
    } else {
      united.push_back(span);
    }
  }
  return united;
}

double total_seconds(const Spans& spans) {
  Nanos total{};
  for (const Span& span : spans) total += span.end - span.begin;
  return to_seconds(total);
}

bool overlap(const Spans& left, const Spans& right) {
  return std::ranges::any_of(left, [&](const Span& span) {
    const auto other = first_ending_after(right, span.begin);
    return other != right.end() && other->begin < span.end;
  });
}

bool includes(const Spans& spans, Instant time) {
  const auto span = first_ending_after(spans, time);
  return span != spans.end() && span->begin <= time;
}

Instant next_edge(const Spans& spans, Instant time) {
  const auto span = first_ending_after(spans, time);
  if (span == spans.end()) return Instant::max();
  return span->begin > time ? span->begin : span->end;
}

}  // namespace jobwatt
