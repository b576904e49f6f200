#pragma once

#include <array>
#include <cstring>
#include <string>

#include <fmt/format.h>

#include "measure/sources/parsec/segment.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::measure::parsec {

/// A segment of two execution units, whose section of properties is given as XML.
struct MadeSegment {
  explicit MadeSegment(std::string_view properties, int version = 1, std::size_t xml_bytes = 0) {
    std::string xml = fmt::format(
        "<root><application><prank>3</prank><psize>4</psize><nb_vp>1</nb_vp><nb_eu>2</nb_eu>"
        "<pages_per_nd>0</pages_per_nd><pages_per_vp>0</pages_per_vp><per_eu_properties>{}"
        "</per_eu_properties><pages_per_eu>1</pages_per_eu></application></root>\n",
        properties);
    if (xml_bytes > xml.size()) xml.insert(0, xml_bytes - xml.size(), ' ');
    first_unit = (12 + xml.size() + page_bytes - 1) / page_bytes;
    bytes.resize((first_unit + 2) * page_bytes);
    const std::array head{static_cast<int>(first_unit) + 2, 1, version};
    std::memcpy(bytes.data(), head.data(), sizeof head);
    xml.copy(&bytes[sizeof head], xml.size());
  }

  template <class Number>
  MadeSegment& with(std::size_t unit, std::size_t offset, Number value) {
    std::memcpy(&bytes[(first_unit + unit) * page_bytes + offset], &value, sizeof value);
    return *this;
  }

  Snapshot read() const { return read_segment(ScratchFolder().write("segment", bytes)); }

  std::string bytes;
  std::size_t first_unit = 0;
};

/// "a:T:n".
inline std::string one_property(char type, std::string_view offset = "0") {
  return fmt::format("<a><T><n><t>{}</t><o>{}</o></n></T></a>", type, offset);
}

}  // namespace jobwatt::measure::parsec
