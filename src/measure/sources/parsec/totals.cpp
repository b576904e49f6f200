#include "measure/sources/parsec/totals.hpp"

#include <cmath>

#include <fmt/format.h>

namespace jobwatt::measure::parsec {
namespace {

/// A sum may take negative amounts, but an int32 that falls further than this has wrapped.
constexpr std::int64_t largest_fall = std::int64_t{1} << 28;

std::optional<recording::CounterType> counter_type(Type type) {
  if (type == Type::int32) return recording::CounterType::int32;
  if (type == Type::int64) return recording::CounterType::int64;
  if (type == Type::float32) return recording::CounterType::float32;
  if (type == Type::float64) return recording::CounterType::float64;
  return std::nullopt;
}

/// The difference, allowing for a wrap in either direction.
std::int64_t step_between(std::int64_t from, std::int64_t to, Type type) {
  const std::uint64_t step = static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
  return type == Type::int32 ? static_cast<std::int32_t>(step) : static_cast<std::int64_t>(step);
}

bool has_fallen(const Value& from, const Value& to, Type type) {
  if (is_real(type)) return std::get<double>(from) > 0 && to < from;
  const auto* whole = std::get_if<std::int64_t>(&from);
  return whole != nullptr && *whole > 0 &&
         step_between(*whole, std::get<std::int64_t>(to), type) < 0;
}

bool any_has_fallen(const Contents& from, const Contents& to) {
  for (const Level level : levels) {
    const std::vector<Property>& properties = to.schema.sections[level].properties;
    for (std::size_t i = 0; i < to.values[level].size(); ++i) {
      const Type type = properties[i % properties.size()].type;
      if (has_fallen(from.values[level][i], to.values[level][i], type)) return true;
    }
  }
  return false;
}

/// False, and nothing is added, if the sum would not be a number.
bool add_real(recording::CounterValue& total, double from, double to) {
  const double sum = (total.real - from) + to;
  if (std::isfinite(sum)) total.real = sum;
  return std::isfinite(sum);
}

/// True if the value has wrapped.
bool add_whole(recording::CounterValue& total, std::int64_t from, std::int64_t to, Type type) {
  std::int64_t step = step_between(from, to, type);
  if (type == Type::int32 && step < -largest_fall) step += std::int64_t{1} << 32;
  std::int64_t sum = 0;
  if (__builtin_add_overflow(total.whole, step, &sum)) {
    total.real += static_cast<double>(step);
  } else {
    total.whole = sum;
  }
  return type == Type::int32 && step != to - from;
}

}  // namespace

std::uint64_t CounterTotals::resets_before(const Snapshot& now) const {
  const std::int64_t known = last_ ? last_->version : 1;
  if (now.version > known) return now.version - known;
  if (!last_) return 0;
  // The next program starts again at version 1, and may come to the very same schema.
  const bool is_new_program =
      now.version < known || now.contents.schema != last_->contents.schema ||
      (now.modified != last_->modified && any_has_fallen(last_->contents, now.contents));
  return is_new_program ? std::max(now.version, 1) : 0;
}

void CounterTotals::add(Snapshot now, NodeNames& names, recording::Marks& marks) {
  if (const std::uint64_t resets = resets_before(now); resets > 0) {
    counted_.clear();
    marks.note({"parsec-reset"_warning,
                "PaRSEC zeroed its counters for a new taskpool or program, so their totals lack "
                "what was added after the reading before; a shorter --period loses less",
                resets});
  }
  for (const Level level : levels) {
    const std::vector<Property>& properties = now.contents.schema.sections[level].properties;
    for (std::size_t i = 0; i < properties.size(); ++i) {
      const auto type = counter_type(properties[i].type);
      const auto counter = type ? names.counter({properties[i].full_name(), *type}, marks) : 0;
      if (counter != 0) add_property(now, level, i, counter, marks);
    }
  }
  last_ = std::move(now);
}

void CounterTotals::resume_from(Snapshot start) {
  for (const Level level : levels) {
    const std::vector<Value>& values = start.contents.values[level];
    for (std::size_t place = 0; place < values.size(); ++place) {
      counted_[{level, place}] = values[place];
    }
  }
  last_ = std::move(start);
}

void CounterTotals::add_property(const Snapshot& now, Level level, std::size_t property,
                                 std::uint32_t counter, recording::Marks& marks) {
  const Section& section = now.contents.schema.sections[level];
  const Property& described = section.properties[property];
  const Value zero = is_real(described.type) ? Value(0.0) : Value(std::int64_t{0});
  for (int block = 0; block < section.blocks; ++block) {
    const Cell cell{block, counter};
    if (totals_.size() >= 2 * max_values && !totals_.contains(cell)) {
      marks.note(
          {"parsec-limit"_warning, fmt::format("a rank's taskpools have over {} values between "
                                               "them; the rest are left out",
                                               2 * max_values)});
      return;
    }
    const auto [total, is_new] =
        totals_.try_emplace(cell, recording::CounterValue{cell.first, counter});
    const std::size_t place = block * section.properties.size() + property;
    Value& counted = counted_.try_emplace({level, place}, zero).first->second;
    const Value& value = now.contents.values[level][place];
    if (is_new || value != counted) changed_.insert(cell);

    if (is_real(described.type)) {
      if (add_real(total->second, std::get<double>(counted), std::get<double>(value))) {
        counted = value;
      } else {
        marks.note(
            {"parsec-not-finite"_warning,
             described.full_name() + " became infinite or not a number; its total stops there"});
      }
    } else if (add_whole(total->second, std::get<std::int64_t>(std::exchange(counted, value)),
                         std::get<std::int64_t>(value), described.type)) {
      marks.note({"parsec-wrapped"_warning,
                  described.full_name() +
                      " overflows its 32 bits, so its total is right only if it never gained 4e9 "
                      "between two readings; declare it int64_t or double in the JDF file"});
    }
  }
}

std::vector<recording::CounterValue> CounterTotals::release() {
  std::vector<recording::CounterValue> values;
  values.reserve(changed_.size());
  for (const Cell& cell : std::exchange(changed_, {})) values.push_back(totals_.at(cell));
  return values;
}

}  // namespace jobwatt::measure::parsec
