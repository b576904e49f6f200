#include "measure/sources/parsec/schema.hpp"

#include <limits>
#include <pugixml.hpp>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::measure::parsec {
namespace {

int number_in(const pugi::xml_node& parent, const std::string& tag, int most) {
  const std::string_view text = parent.child_value(tag.c_str());
  const auto number = parse_integer<int>(text);
  if (number && *number >= 0 && *number <= most) return *number;
  throw Error(fmt::format(R"(<{}> in <{}> is "{}", and not a number from 0 to {})", tag,
                          printable(parent.name()), printable(text.substr(0, 20)), most));
}

Type type_in(const pugi::xml_node& property) {
  const std::string_view letter = trim(property.child_value("t"));
  const bool is_known = letter.size() == 1 && contains("iqfdQ", letter);
  return is_known ? static_cast<Type>(letter.front()) : Type::unknown;
}

/// The names are the tags, so only depth tells what an element is.
std::vector<Property> properties_in(const pugi::xml_node& section, int pages) {
  std::vector<Property> properties;
  std::set<std::string> names;
  const auto add = [&](const pugi::xml_node& element) {
    const pugi::xml_node task_class = element.parent();
    Property property{task_class.parent().name(), task_class.name(), element.name(),
                      type_in(element)};
    if (property.full_name().size() > max_name_bytes) {
      throw Error(fmt::format("a property's name has over {} bytes", max_name_bytes));
    }
    const std::string name = printable(property.full_name());
    property.offset = number_in(element, "o", std::numeric_limits<int>::max());
    if (property.offset + size_of(property.type) > pages * page_bytes) {
      throw Error(fmt::format("{} lies outside its block, at byte {}", name, property.offset));
    }
    if (!names.insert(property.full_name()).second) throw Error(name + " is listed twice");
    properties.push_back(std::move(property));
  };
  for (const pugi::xml_node& space : section) {
    for (const pugi::xml_node& task_class : space) {
      for (const pugi::xml_node& element : task_class) add(element);
    }
  }
  return properties;
}

}  // namespace

std::string_view to_string(Type type) {
  switch (type) {
    case Type::int32:
      return "int32";
    case Type::int64:
      return "int64";
    case Type::float32:
      return "float";
    case Type::float64:
      return "double";
    case Type::uint64:
      return "uint64";
    case Type::unknown:
      break;
  }
  return "unknown";
}

std::size_t size_of(Type type) { return type == Type::int32 || type == Type::float32 ? 4 : 8; }

std::string_view tag_of(Level level) { return std::array{"nd", "vp", "eu"}.at(level); }

Schema parse_schema(std::string_view xml) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_minimal, pugi::encoding_utf8);
  if (!parsed) {
    throw Error(fmt::format("its XML is malformed at byte {}: {}", parsed.offset,
                            lower_case(parsed.description())));
  }
  const pugi::xml_node application = document.child("root").child("application");
  if (application.empty()) throw Error("its XML has no <application> in <root>");

  constexpr int most_pages = 16;
  Schema schema{.rank = number_in(application, "prank", std::numeric_limits<int>::max()),
                .ranks = number_in(application, "psize", std::numeric_limits<int>::max())};
  std::size_t values = 0;
  for (const Level level : levels) {
    const std::string tag(tag_of(level));
    Section& section = schema.sections[level];
    if (level != per_node) section.blocks = number_in(application, "nb_" + tag, max_blocks);
    section.pages_per_block = number_in(application, "pages_per_" + tag, most_pages);
    section.properties = properties_in(application.child(("per_" + tag + "_properties").c_str()),
                                       section.pages_per_block);
    values += section.blocks * section.properties.size();
  }
  if (values > max_values) throw Error(fmt::format("it lists over {} values", max_values));
  return schema;
}

}  // namespace jobwatt::measure::parsec
