#include "base/counter_selection.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt {

bool is_counter_name(std::string_view name) {
  const std::vector<std::string_view> fields = split(name, ':');
  return fields.size() == 3 && std::ranges::none_of(fields, &std::string_view::empty);
}

std::vector<std::string> parse_counter_selectors(std::string_view text) {
  std::vector<std::string> selectors;
  for (const std::string_view item : split(text, ';')) {
    if (trim(item).empty()) continue;
    std::vector<std::string> fields;
    for (const std::string_view field : split(item, ':')) fields.emplace_back(trim(field));
    const std::string selector = join(fields, ":");
    if (!is_counter_name(selector)) {
      throw UsageError(
          fmt::format(R"(selectors such as "dgemm:GEMM:kflops;*:*:flops", and "{}" is not )"
                      "namespace:function:property",
                      printable(trim(item))));
    }
    for (const std::string& field : fields) {
      if (field == "*" || !contains(field, "*")) continue;
      throw UsageError(
          fmt::format(R"("*" only as a whole field, and not as in "{}")", printable(field)));
    }
    selectors.push_back(selector);
  }
  return selectors;
}

bool selects_counter(std::string_view selector, std::string_view name) {
  return selector == "*:*:*" ||
         std::ranges::equal(split(selector, ':'), split(name, ':'), [](auto wanted, auto field) {
           return wanted == "*" || wanted == field;
         });
}

}  // namespace jobwatt
