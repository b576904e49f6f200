#include "run/python/span_shares.hpp"

#include <algorithm>

#include "analysis/timeline.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::run::python {
namespace {

using analysis::Interval;

/// Well below the time between two readings, so that it does not blur the edges of a span.
constexpr Nanos resolution = 5ms;

/// Nothing if the run lacks the span's node.
std::optional<Interval> on_axis(const Json& span, const analysis::RunSummary& run,
                                const analysis::Timelines& axis) {
  if (span.at(1).is_null()) return Interval{0s, axis.length()};
  const auto node = std::ranges::find_if(run.nodes, [&](const analysis::NodeSummary& each) {
    return !each.measured.empty() &&
           each.header.node.boot_id == span.at(0).get_ref<const std::string&>();
  });
  if (node == run.nodes.end()) return std::nullopt;
  const Instant begin{Nanos(span.at(1).get<std::int64_t>())};
  Instant end = begin;
  if (span.at(2).is_null()) {
    for (const analysis::Span& measured : node->measured) {
      if (measured.begin <= begin) end = std::max(begin, measured.end);
    }
  } else {
    end = Instant(Nanos(span.at(2).get<std::int64_t>()));
  }
  const Nanos shift = axis.shift(node - run.nodes.begin());
  return Interval{begin.time_since_epoch() + shift, end.time_since_epoch() + shift};
}

/// It has the basis of the node's whole share, and a range in proportion.
analysis::Energy share_in(Interval span, const analysis::NodeTimeline& timeline,
                          const analysis::NodeSummary& node) {
  double joules = 0;
  double known_s = 0;
  const auto first = std::ranges::upper_bound(timeline.intervals, span.begin, {}, &Interval::end);
  for (std::size_t i = first - timeline.intervals.begin();
       i < timeline.share.size() && timeline.intervals[i].begin < span.end; ++i) {
    const Interval& interval = timeline.intervals[i];
    const double seconds =
        to_seconds(std::min(interval.end, span.end) - std::max(interval.begin, span.begin));
    joules += timeline.amount_in(timeline.share, i, seconds);
    known_s += seconds * (1 - timeline.share[i].missing_s / interval.seconds());
  }
  constexpr double rounding_s = 1e-7;
  analysis::Energy share;
  if (known_s > rounding_s) {
    const double whole = node.share.joules;
    share = node.share.scaled(whole > 0 ? joules / whole : known_s / node.duration_s);
  }
  share.missing_s = span.seconds() - known_s > rounding_s ? span.seconds() - known_s : 0;
  return share;
}

struct SpanShare {
  std::optional<Interval> span;
  analysis::Energy share;
};

Json span_share_json(const SpanShare& part) {
  if (!part.span) return Json::array({nullptr, nullptr, views::energy_json({})});
  return Json::array(
      {to_seconds(part.span->begin), part.span->seconds(), views::energy_json(part.share)});
}

}  // namespace

Json span_shares(const analysis::RunSummary& run, const Json& spans, int parts) {
  const analysis::Timelines axis(run, {.step = resolution,
                                       .max_intervals = 100'000,
                                       .series = false,
                                       .marks = false,
                                       .share = true});
  std::vector<SpanShare> shares;
  for (const Json& span : spans) {
    const std::optional<Interval> whole = on_axis(span, run, axis);
    const auto edge = [&](int part) {
      return whole->begin + (whole->end - whole->begin) * part / parts;
    };
    for (int part = 0; part < parts; ++part)
      shares.push_back({whole ? std::optional(Interval{edge(part), edge(part + 1)}) : whole});
  }
  for (std::size_t node = 0; node < run.nodes.size(); ++node) {
    if (!run.nodes[node].share.available()) continue;
    const analysis::NodeTimeline timeline = axis.of(node);
    for (auto& [span, share] : shares) {
      if (!span) continue;
      const analysis::Energy more = share_in(*span, timeline, run.nodes[node]);
      const double missing_s = std::max(share.missing_s, more.missing_s);
      share.add_elsewhere(more);
      share.missing_s = missing_s;
    }
  }
  return array_of(shares, span_share_json);
}

}  // namespace jobwatt::run::python
