#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::measure::parsec {

inline constexpr std::size_t page_bytes = 4096;  ///< Whatever the machine's page size is.

// Far beyond what PaRSEC can write, and small enough that a forged segment costs little to read.
inline constexpr int max_blocks = 4096;
inline constexpr std::size_t max_values = std::size_t{1} << 17;
inline constexpr std::size_t max_name_bytes = 255;

/// By PaRSEC's letters. It never writes a value of the last two.
enum class Type : char {
  int32 = 'i',
  int64 = 'q',
  float32 = 'f',
  float64 = 'd',
  uint64 = 'Q',
  unknown = 'x',
};

std::string_view to_string(Type type);
std::size_t size_of(Type type);
inline bool is_real(Type type) { return type == Type::float32 || type == Type::float64; }

struct Property {
  std::string space;
  std::string task_class;
  std::string name;
  Type type = Type::int32;
  std::size_t offset = 0;

  std::string full_name() const { return space + ':' + task_class + ':' + name; }
  bool operator==(const Property&) const = default;
};

/// The properties that exist once for each node, virtual process or execution unit.
struct Section {
  int blocks = 0;
  int pages_per_block = 0;
  std::vector<Property> properties;

  bool operator==(const Section&) const = default;
};

/// In the order of the XML and of the pages.
enum Level : std::size_t { per_node, per_vp, per_eu };
inline constexpr std::array levels{per_node, per_vp, per_eu};

/// "nd", "vp" or "eu".
std::string_view tag_of(Level level);

/// What a segment's XML says.
struct Schema {
  int rank = 0;
  int ranks = 1;
  std::array<Section, levels.size()> sections{{{.blocks = 1}}};

  bool operator==(const Schema&) const = default;
};

/// Throws Error with the reason alone.
Schema parse_schema(std::string_view xml);

}  // namespace jobwatt::measure::parsec
