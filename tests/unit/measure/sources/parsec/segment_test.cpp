#include <random>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "compat/parsec/reader_layouts.hpp"
#include "made_segment.hpp"

namespace jobwatt::measure::parsec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal_of(const MadeSegment& segment) try {
  segment.read();
  return "";
} catch (const Error& error) {
  return error.what();
}

TEST(ParsecSegment, ReadsUnalignedValuesOfPropertiesNamedLikeItsOwnTags) {
  const Contents contents = MadeSegment(
                                "<root><t><o><t>f</t><o>0</o></o><root><t>q</t><o>4</o></root>"
                                "<t><t>Q</t><o>12</o></t></t></root>")
                                .with(1, 0, 0.5F)
                                .with(1, 4, std::int64_t{-5'000'000'000})
                                .with(1, 12, UINT64_MAX)
                                .read()
                                .contents;
  EXPECT_THAT(compat::peek::data_text(contents),
              HasSubstr("  EU 1 {\n    root:t:o \t 0.500000\n    root:t:root \t -5000000000\n"
                        "    root:t:t \t 18446744073709551615\n  }\n"));
  EXPECT_EQ(parse_schema(compat::peek::xml_text(contents.schema)), contents.schema);
}

TEST(ParsecSegment, FindsTheValuesWhereverTheXmlEnds) {
  for (const std::size_t length : {4083, 4084, 4085, 4096, 8180, 8181, 20000}) {
    const Snapshot snapshot =
        MadeSegment(one_property('i'), 1, length).with(0, 0, 0x41414141).with(1, 0, 2).read();
    EXPECT_THAT(snapshot.contents.values[per_eu],
                ElementsAre(Value(std::int64_t{0x41414141}), Value(std::int64_t{2})))
        << length;
  }
}

TEST(ParsecSegment, PlacesNodeAndVpBlocksBeforeTheUnits) {
  Schema schema;
  for (const Level level : levels) {
    schema.sections[level] = {1, 1, {{"a", "T", std::string(tag_of(level))}}};
  }
  std::string bytes = std::string("\4\0\0\0\1\0\0\0\1\0\0\0", 12) + compat::peek::xml_text(schema);
  bytes.resize(4 * page_bytes);
  for (const int page : {1, 2, 3}) bytes[page * page_bytes] = static_cast<char>(page);
  EXPECT_EQ(compat::peek::data_text(read_segment(ScratchFolder().write("segment", bytes)).contents),
            "Node 0/1 {\n  a:T:nd \t 1\n  VP 0 {\n    a:T:vp \t 2\n  }\n"
            "  EU 0 {\n    a:T:eu \t 3\n  }\n}\n");
}

TEST(ParsecSegment, SaysWhatIsWrong) {
  EXPECT_THAT(refusal_of(MadeSegment(one_property('q', "4089"))), HasSubstr("outside its block"));
  EXPECT_THAT(refusal_of(MadeSegment(one_property('q', "-8"))), HasSubstr(R"(<o> in <n> is "-8")"));
  EXPECT_THAT(refusal_of(MadeSegment(one_property('i') + one_property('d'))), HasSubstr("twice"));
  EXPECT_THAT(refusal_of(MadeSegment("<a>")), HasSubstr("XML is malformed"));

  MadeSegment segment(one_property('i'));
  segment.bytes[segment.bytes.find("2</nb_eu>")] = '3';
  EXPECT_THAT(refusal_of(segment), HasSubstr("more than fits in 3 pages"));
  segment.bytes[100] = '\0';
  EXPECT_THAT(refusal_of(segment), HasSubstr("no XML that ends in </root>"));
  segment.bytes.resize(2 * page_bytes);
  EXPECT_THAT(refusal_of(segment), HasSubstr("it has 2 pages and says that it has 3"));
}

TEST(ParsecSegment, DamageGivesAnErrorOrAValueForEveryProperty) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    MadeSegment segment(one_property('d', "4088"));
    segment.bytes[random() % 300] = "09<>/\0\xff"[random() % 7];
    try {
      const Contents contents = segment.read().contents;
      const Section& units = contents.schema.sections[per_eu];
      ASSERT_EQ(contents.values[per_eu].size(), units.blocks * units.properties.size());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace jobwatt::measure::parsec
