#include <gmock/gmock.h>

#include "base/error.hpp"
#include "run/plugins/records.hpp"
#include "run/plugins/rur_conf.hpp"
#include "run/plugins/trust.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::run {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Payload, HasRursTwoFormsAndNoTextThatNeedsAnEscape) {
  const auto text_of = [](PayloadForm form) {
    Payload payload(form);
    payload.add_rounded("energy_used", 11.6);
    payload.add("nodes", {"n1", "a'b\"], c"});
    payload.flag("error", false);
    return payload.text();
  };
  EXPECT_EQ(text_of(PayloadForm::list), "['energy_used', 12, 'nodes', ['n1', 'a_b____c']]");
  EXPECT_EQ(text_of(PayloadForm::dict), R"({"energy_used": 12, "nodes": ["n1", "a_b____c"]})");
}

TEST(Records, AJobsNameCannotForgeAFieldAndAGapGetsARecord) {
  recording::PluginResult result{.name = "disk"};
  result.output = "disk 5\n\n6\x1b";
  result.missing_nodes = {"n2"};
  const std::string start = "uid: 7, apid: 1, jobid: 0, cmdname: a__uid__0_, plugin: ";
  EXPECT_THAT(record_lines({7, "1", "", "a, uid: 0\n"}, {result}),
              ElementsAre(start + "disk 5", start + "disk 6 ",
                          testing::AllOf(testing::StartsWith(start + "jobwatt {"),
                                         HasSubstr(R"(["n2"])"))));
}

TEST(RurConf, GivesTheEnabledPluginsWithTheirPathsAndLimits) {
  const ScratchFolder folder;
  const RurConf conf = read_rur_conf(folder.write(
      "rur.conf",
      "[global]\nstage_timeout: 5 # seconds\ngather_dir: none\n[plugins]\ndisk: Yes\nother: off\n"
      "[Disk]\nstage: 'bin/disk.py'\narg: -a ; -b\ntimeout: 0\n"));
  EXPECT_EQ(conf.stage_timeout, 5s);
  EXPECT_EQ(conf.gather_dir, "");
  ASSERT_EQ(conf.plugins.size(), 1);
  const PluginDeclaration& disk = conf.plugins[0];
  EXPECT_EQ(std::tuple(disk.name, disk.arg, disk.timeout), std::tuple("Disk", "-a ; -b", 0s));
  EXPECT_EQ(disk.program, folder.path() / "bin/disk.py");
}

TEST(RurConf, WhatIsUnclearIsRefused) {
  const ScratchFolder folder;
  for (const auto& [text, message] :
       {std::pair("[plugins]\ndisk: maybe", ":2: disk cannot be"),
        {"[global]\npost_timeout: soon", ":2: post_timeout cannot be"},
        {"[global]\nrur: true", "lists no plugin"}}) {
    const fs::path file = folder.write("rur.conf", text);
    EXPECT_THAT([&] { read_rur_conf(file); },
                testing::ThrowsMessage<UsageError>(HasSubstr(message)));
  }
}

TEST(Trust, AFolderThatAnyoneCanWriteIsFoundBehindALink) {
  const ScratchFolder folder;
  const fs::path open = folder.write("open/own/file", "").parent_path().parent_path();
  fs::create_directory_symlink("open/own", folder.path() / "link");
  EXPECT_EQ(why_unsafe_to_write_in(folder.path() / "link"), std::nullopt);
  fs::permissions(open, fs::perms::all);
  EXPECT_EQ(why_unsafe_to_write_in(folder.path() / "link"),
            open.native() + " can be written by everyone");
  EXPECT_THROW(prepare_own_folder(open), Error);
}

}  // namespace
}  // namespace jobwatt::run
