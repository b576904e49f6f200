#pragma once

#include <optional>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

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

struct JsonStyle {
  int indent = -1;  ///< By default all is on one line.
  bool is_ascii = false;
};

/// Bytes that are no UTF-8 become U+FFFD, since a name may be in any encoding.
std::string json_text(const auto& json, JsonStyle style = {}) {
  return json.dump(style.indent, ' ', style.is_ascii, nlohmann::json::error_handler_t::replace);
}

}  // namespace jobwatt
