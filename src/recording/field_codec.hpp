#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <boost/pfr/core.hpp>

#include "base/text_file.hpp"
#include "recording/frame.hpp"
#include "recording/varint.hpp"

namespace jobwatt::recording {

/// Writes a struct field by field, as docs/reference/recording.md describes.
class FieldEncoder {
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

class FieldDecoder {
 public:
  explicit FieldDecoder(std::string_view payload) : input_(payload) {}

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

}  // namespace jobwatt::recording
