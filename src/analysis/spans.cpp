#include "analysis/spans.hpp"

#include <algorithm>

namespace jobwatt::analysis {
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

Spans without(const Spans& spans, const Spans& taken) {
  Spans rest;
  for (const Span& span : spans) {
    for (Span piece{span.begin, span.begin}; piece.end < span.end; piece.begin = piece.end) {
      piece.end = std::min(span.end, next_edge(taken, piece.begin));
      if (!includes(taken, piece.begin)) rest.push_back(piece);
    }
  }
  return rest;
}

void SpanUnion::add(const Spans& spans) {
  for (Span span : spans) {
    for (auto touched = begins_.lower_bound(span.begin);
         touched != begins_.end() && touched->second <= span.end;
         touched = begins_.erase(touched)) {
      span = {std::min(span.begin, touched->second), std::max(span.end, touched->first)};
    }
    begins_[span.end] = span.begin;
  }
}

Spans SpanUnion::around(const Spans& spans) const {
  Spans found;
  if (spans.empty()) return found;
  for (auto entry = begins_.upper_bound(spans.front().begin);
       entry != begins_.end() && entry->second < spans.back().end; ++entry) {
    found.push_back({entry->second, entry->first});
  }
  return found;
}

Concurrency::Concurrency(const Spans& spans) {
  std::map<Instant, int> changes;
  for (const Span& span : spans) {
    ++changes[span.begin];
    --changes[span.end];
  }
  int count = 0;
  for (const auto& [time, change] : changes) {
    count += change;
    edges_.push_back({time, ceded_s(time), count > 1 ? 1 - 1.0 / count : 0});
  }
}

double Concurrency::ceded_s(Instant time) const {
  const auto next = std::ranges::upper_bound(edges_, time, {}, &Edge::time);
  if (next == edges_.begin()) return 0;
  const Edge& edge = *std::prev(next);
  return edge.ceded_s + edge.ceded_part * to_seconds(time - edge.time);
}

double Concurrency::equal_part(Span span) const {
  if (span.end <= span.begin) return 1;
  return std::clamp(1 - (ceded_s(span.end) - ceded_s(span.begin)) / span.seconds(), 0.0, 1.0);
}

}  // namespace jobwatt::analysis
