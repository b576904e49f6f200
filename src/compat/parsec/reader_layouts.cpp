#include "compat/parsec/reader_layouts.hpp"

#include <cctype>
#include <span>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"

namespace jobwatt::compat::peek {
namespace {

using namespace measure::parsec;

using Properties = std::span<const Property>;

/// Cuts the list wherever `field` changes.
std::vector<Properties> grouped(Properties rest, std::string Property::* field) {
  std::vector<Properties> groups;
  while (!rest.empty()) {
    std::size_t size = 1;
    while (size < rest.size() && rest[size].*field == rest.front().*field) ++size;
    groups.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  return groups;
}

std::string to_tag(std::string_view name) {
  const std::string tag = to_identifier(name, max_name_bytes);
  return !tag.empty() && (std::isalpha(tag.front()) != 0 || tag.front() == '_') ? tag : '_' + tag;
}

std::string element(std::size_t indent, std::string_view name, const std::string& lines) {
  return fmt::format("{0}<{1}>\n{2}{0}</{1}>\n", std::string(indent, ' '), to_tag(name), lines);
}

std::string properties_xml(Properties properties) {
  std::string spaces;
  for (const Properties space : grouped(properties, &Property::space)) {
    std::string classes;
    for (const Properties task_class : grouped(space, &Property::task_class)) {
      std::string lines;
      for (const Property& each : task_class) {
        lines += fmt::format("        <{0}><t>{1}</t><o>{2}</o></{0}>\n", to_tag(each.name),
                             static_cast<char>(each.type), each.offset);
      }
      classes += element(6, task_class.front().task_class, lines);
    }
    spaces += element(4, space.front().space, classes);
  }
  return spaces;
}

std::string block_text(const Contents& contents, Level level, int block) {
  const std::vector<Property>& properties = contents.schema.sections[level].properties;
  std::string text;
  for (std::size_t i = 0; i < properties.size(); ++i) {
    const Value& value = contents.at(level, block, i);
    const auto* real = std::get_if<double>(&value);
    text += fmt::format("{}{} \t {}\n", level == per_node ? "  " : "    ",
                        printable(properties[i].full_name()),
                        real ? fmt::format("{:f}", *real)
                             : std::visit([](auto whole) { return std::to_string(whole); }, value));
  }
  return text;
}

}  // namespace

std::string outline_text(const Schema& schema) {
  std::string text;
  for (const Level level : levels) {
    const Properties properties = schema.sections[level].properties;
    if (!properties.empty()) text += fmt::format("{{per_{}_properties}}\n", tag_of(level));
    for (const Properties space : grouped(properties, &Property::space)) {
      text += fmt::format("  {{{}}}\n", printable(space.front().space));
      for (const Properties task_class : grouped(space, &Property::task_class)) {
        text += fmt::format("    {{{}}}\n", printable(task_class.front().task_class));
      }
    }
  }
  return text;
}

std::string xml_text(const Schema& schema) {
  const auto line = [](const std::string& tag, int number) {
    return fmt::format("  <{0}>{1}</{0}>\n", tag, number);
  };
  std::string lines = line("prank", schema.rank) + line("psize", schema.ranks) +
                      line("nb_vp", schema.sections[per_vp].blocks) +
                      line("nb_eu", schema.sections[per_eu].blocks);
  for (const Level level : levels) {
    const Section& section = schema.sections[level];
    if (!section.properties.empty()) {
      lines += element(2, fmt::format("per_{}_properties", tag_of(level)),
                       properties_xml(section.properties));
    }
    lines += line(fmt::format("pages_per_{}", tag_of(level)), section.pages_per_block);
  }
  return "<?xml version=\"1.0\"?>\n" + element(0, "root", element(0, "application", lines));
}

std::string data_text(const Contents& contents) {
  const Schema& schema = contents.schema;
  std::string text = fmt::format("Node {}/{} {{\n{}", schema.rank, schema.ranks,
                                 block_text(contents, per_node, 0));
  for (const Level level : {per_vp, per_eu}) {
    for (int block = 0; block < schema.sections[level].blocks; ++block) {
      text += fmt::format("  {} {} {{\n{}  }}\n", level == per_vp ? "VP" : "EU", block,
                          block_text(contents, level, block));
    }
  }
  return text + "}\n";
}

}  // namespace jobwatt::compat::peek
