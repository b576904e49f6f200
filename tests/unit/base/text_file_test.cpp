#include "base/text_file.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TextFile, EveryEditorsFileReadsTheSame) {
  const ScratchFolder folder;
  for (const std::string_view bytes :
       {"z\xC5\x82\n\n1"sv, "\xEF\xBB\xBFz\xC5\x82\r\n\r\n1"sv, "z\xC5\x82\r\r1"sv,
        "\xFF\xFEz\0\x42\x01\r\0\n\0\n\0\x31\0"sv, "\xFE\xFF\0z\x01\x42\0\n\0\n\0\x31"sv}) {
    EXPECT_EQ(read_text_file(folder.write("a", bytes)), "zł\n\n1");
  }
}

TEST(TextFile, WhatCannotBeReadWholeIsRefused) {
  const ScratchFolder folder;
  const fs::path latin = folder.write("a", "one\r\ntwo\r\nM\xFCller\r\n");
  EXPECT_THAT([&] { read_text_file(latin); }, ThrowsMessage<Error>(HasSubstr("a:3: ")));
  EXPECT_THAT([&] { read_text_file(latin, 5); }, ThrowsMessage<Error>(HasSubstr("larger than")));
  EXPECT_THAT([&] { read_text_file(folder.path()); }, ThrowsMessage<Error>(HasSubstr("directory")));
  EXPECT_EQ(repaired_utf8("M\xFCller caf\xE9"), "M\uFFFDller caf\uFFFD");
  EXPECT_EQ(plain_text("M\xFCller\r\n"), "M\xFCller\n");
}

TEST(TextFile, OnlyAProgramsFileMayBeCutOrHoldZeros) {
  const ScratchFolder folder;
  const fs::path cut = folder.write("cut", "\xFF\xFEz\0\x42\x01\n\0\n\0\x31\0\x32"sv);
  EXPECT_EQ(read_text_file(cut, 100, Writer::program), "zł\n\n1");
  for (const std::string_view bytes : {"a\ncaf\xE9"sv, "a\n\0b\0"sv}) {
    const fs::path path = folder.write("a", bytes);
    EXPECT_THAT([&] { read_text_file(path); }, ThrowsMessage<Error>(HasSubstr("a:2: ")));
    EXPECT_THAT(read_text_file(path, 100, Writer::program), testing::StartsWith("a\n"));
  }
}

}  // namespace
}  // namespace jobwatt
