#pragma once

#include <optional>
#include <ranges>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

#include <boost/pfr/core.hpp>
#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

// Plain structs to bytes and back, with no list of fields to maintain. The layout follows the
// structs, so it serves only between copies of one build: caches and messages, never recordings.

namespace cereal {

template <class Archive, class Struct>
  requires std::is_aggregate_v<Struct> && (!std::ranges::range<Struct>)
void serialize(Archive& archive, Struct& value) {
  boost::pfr::for_each_field(value, [&](auto& field) { archive(field); });
}

}  // namespace cereal

namespace jobwatt {

template <class Value>
std::string pack(const Value& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class Value>
std::optional<Value> unpack(std::string_view bytes) {
  try {
    std::istringstream stream{std::string(bytes)};
    Value value;
    cereal::BinaryInputArchive{stream}(value);
    return value;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace jobwatt
