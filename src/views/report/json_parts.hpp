#pragma once

#include <optional>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include "analysis/energy.hpp"

namespace jobwatt {

using Json = nlohmann::ordered_json;

/// ordered_json copies every member whenever an object grows, so room is made first.
class Object {
 public:
  Object() { json_.get_ref<Json::object_t&>().reserve(16); }
  void add(const char* key, Json value) & {
    json_.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
  }
  Object&& add(const char* key, Json value) && {
    add(key, std::move(value));
    return std::move(*this);
  }
  template <class Value>
  Object&& add(const char* key, const std::optional<Value>& value) && {
    return std::move(*this).add(key, value ? Json(*value) : Json());
  }
  Json done() && { return std::move(json_); }

 private:
  Json json_ = Json::object();
};

inline Json when(bool known, Json value) { return known ? std::move(value) : Json(); }
inline Json text_or_null(const std::string& text) { return when(!text.empty(), text); }

template <class Items>
Json array_of(const Items& items, auto&& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json energy_json(const Energy& energy);
Json split_json(const Split& split);
/// What stands under "job_share" beside the hardware's "energy". More keys can be added.
Object job_share_json(const Energy& share, double seconds);

}  // namespace jobwatt
