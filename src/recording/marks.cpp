#include "recording/marks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>

#include <boost/pfr/core.hpp>

#include "base/text_file.hpp"
#include "recording/frame.hpp"
#include "recording/varint.hpp"

namespace jobwatt::recording {
namespace {

/// Writes any of the structs field by field, as docs/recording-format.md describes.
class MarksEncoder {
 public:
  template <class Value>
  void put(const Value& value) {
    if constexpr (std::is_aggregate_v<Value>) {
      boost::pfr::for_each_field(value, [this](const auto& field) { this->put(field); });
    } else if constexpr (std::is_signed_v<Value>) {
      put_varint(bytes, zigzag(static_cast<std::uint64_t>(value)));
    } else {
      put_varint(bytes, static_cast<std::uint64_t>(value));
    }
  }
  /// Round numbers end in zeros, which cost nothing at the high end of a varint.
  void put(double value) { put(__builtin_bswap64(std::bit_cast<std::uint64_t>(value))); }
  void put(Nanos span) { put(span.count()); }
  void put(Instant time) { put(time.time_since_epoch()); }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class Value>
  void put(const std::vector<Value>& values) {
    put(values.size());
    for (const Value& value : values) put(value);
  }
  template <class Value>
  void put(const std::map<std::uint32_t, Value>& values) {
    put(values.size());
    for (const auto& [number, value] : values) {
      put(number);
      put(value);
    }
  }

  std::string bytes;
};

class MarksDecoder {
 public:
  explicit MarksDecoder(std::string_view payload) : input_(payload) {}

  bool failed() const { return is_invalid_ || input_.failed(); }

  template <class Value>
  void take(Value& value) {
    if constexpr (std::is_aggregate_v<Value>) {
      boost::pfr::for_each_field(value, [this](auto& field) { this->take(field); });
    } else if constexpr (std::is_signed_v<Value>) {
      value = static_cast<Value>(unzigzag(input_.word()));
    } else {
      value = static_cast<Value>(input_.word());
    }
  }
  void take(double& value) {
    value = std::bit_cast<double>(__builtin_bswap64(input_.word()));
    is_invalid_ |= std::isnan(value);
  }
  void take(Nanos& span) {
    span = Nanos(static_cast<std::int64_t>(unzigzag(input_.word())));
    // Within 36 years, so that sums and differences cannot overflow.
    is_invalid_ |= span > Nanos::max() / 8 || span < Nanos::min() / 8;
  }
  void take(Instant& time) {
    const Nanos since_zero(static_cast<std::int64_t>(unzigzag(input_.word())));
    is_invalid_ |= !is_possible_time(since_zero);
    time = Instant(since_zero);
  }
  /// A job names its regions in any encoding, and whatever shows them needs UTF-8.
  void take(std::string& text) {
    text = input_.bytes(input_.word());
    if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; }))
      text = repaired_utf8(text);
  }
  template <class Value>
  void take(std::optional<Value>& value) {
    if (input_.word() != 0) take(value.emplace());
  }
  template <class Value>
  void take(std::vector<Value>& values) {
    auto left = input_.word();
    values.reserve(std::min<std::uint64_t>(left, 64));  // the count may be damaged
    for (; left > 0 && !failed(); --left) take(values.emplace_back());
  }
  template <class Value>
  void take(std::map<std::uint32_t, Value>& values) {
    for (auto left = input_.word(); left > 0 && !failed(); --left) {
      take(values[static_cast<std::uint32_t>(input_.word())]);
    }
  }

 private:
  VarintInput input_;
  bool is_invalid_ = false;
};

bool describes(const Marks& marks, const ProcessMarks& process) {
  const auto names_path = [&](const auto& user) {
    return user.path == 0 || marks.paths.contains(user.path);
  };
  return marks.processes.contains(process.process) &&
         std::ranges::all_of(process.uses,
                             [&](const PathUse& use) { return marks.paths.contains(use.path); }) &&
         std::ranges::all_of(
             process.counters,
             [&](const CounterValue& value) { return marks.counters.contains(value.counter); }) &&
         std::ranges::all_of(process.timelines, [&](const RegionEvents& timeline) {
           return std::ranges::all_of(timeline.edges, names_path);
         });
}

bool is_consistent(const Marks& marks) {
  for (const auto& [number, path] : marks.paths) {
    if (path.parent >= number) return false;
    if (path.parent != 0 && !marks.paths.contains(path.parent)) return false;
  }
  for (const auto& [number, counter] : marks.counters) {
    if (counter.type > CounterType::float64) return false;
  }
  return std::ranges::all_of(marks.ticks, [&](const MarkTick& tick) {
    return tick.begin <= tick.end &&
           std::ranges::all_of(tick.processes,
                               [&](const ProcessMarks& each) { return describes(marks, each); });
  });
}

}  // namespace

std::string_view to_string(CounterType type) {
  constexpr std::array names{"int32", "int64", "float", "double"};
  return names.at(static_cast<std::size_t>(type));
}

void Marks::append(Marks later) {
  source = std::move(later.source);
  paths.merge(later.paths);
  counters.merge(later.counters);
  later.processes.merge(processes);
  processes = std::move(later.processes);
  std::ranges::move(later.ticks, std::back_inserter(ticks));
  for (const MarkProblem& problem : later.problems) note(problem);
}

void Marks::note(const MarkProblem& problem) {
  const auto known = std::ranges::find(problems, problem.code, &MarkProblem::code);
  if (known == problems.end()) {
    problems.push_back(problem);
  } else {
    known->count += problem.count;
  }
}

MarkProblem too_many_names() {
  return {"marker-limit-node"_warning,
          "a node has over " + std::to_string(max_names_per_node) +
              " nestings of regions, or counters; the rest are left out"};
}

std::string encode_marks(const Marks& marks) {
  MarksEncoder encoder;
  encoder.put(marks);
  return std::move(encoder.bytes);
}

std::optional<Marks> decode_marks(std::string_view payload) {
  MarksDecoder decoder(payload);
  Marks marks;
  decoder.take(marks);
  if (decoder.failed() || !is_consistent(marks)) return std::nullopt;
  return marks;
}

}  // namespace jobwatt::recording
