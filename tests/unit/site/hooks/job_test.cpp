#include "site/hooks/job.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/slurm.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::site {
namespace {

SiteJob slurm_job(Environment more = {}) {
  more.variables.insert({{"SLURM_JOB_ID", "4711"},
                         {"SLURM_JOB_UID", "1500"},
                         {"SLURM_CLUSTER_NAME", "lumi"},
                         {"SLURM_JOB_NODELIST", "n[1-4]"},
                         {"SLURM_JOB_CPUS_PER_NODE", "2(x3),8"},
                         {"SLURM_JOB_ACCOUNT", "(null)"}});
  return SiteJob(facts_from_slurm(more));
}

TEST(SiteJob, EachNodeHasItsOwnCountOfCpus) {
  EXPECT_EQ(slurm_job({{{"SLURMD_NODENAME", "n3"}}}).number("cpus"), 2);
  EXPECT_EQ(slurm_job({{{"SLURMD_NODENAME", "n4"}}}).number("cpus"), 8);
  EXPECT_EQ(slurm_job({{{"SLURMD_NODENAME", "n5"}}}).number("cpus"), std::nullopt);
  EXPECT_EQ(slurm_job().text("account"), "");
}

TEST(SiteJob, EachAttemptAndStepIsARunOfItsOwn) {
  const SiteJob again = slurm_job({{{"SLURM_JOB_RESTART_COUNT", "1"}}});
  EXPECT_EQ(again.key(), "lumi-4711-r1");
  EXPECT_EQ(again.attempt_before()->key(), "lumi-4711");
  EXPECT_FALSE(slurm_job().attempt_before());
  EXPECT_EQ(again.socket_name(), slurm_job().socket_name());
  EXPECT_EQ(again.run().apid, "4711000000");
  EXPECT_EQ(again.run_of_step(2).apid, "4711000003");
  EXPECT_EQ(again.run_of_step(2).id, "lumi-4711-r1.2");
}

TEST(SiteJob, IsPartOfItsArrayAndOfNoOtherJob) {
  const SiteJob task = slurm_job({{{"SLURM_ARRAY_JOB_ID", "4700"}, {"SLURM_ARRAY_TASK_ID", "3"}}});
  for (const char* id : {"4711", "4700_3", "4700"}) EXPECT_TRUE(task.is_part_of(id)) << id;
  for (const char* id : {"", "471", "4700_4"}) EXPECT_FALSE(task.is_part_of(id)) << id;
}

TEST(SiteJob, AnyNameSurvivesItsNoteAndNoneLeavesItsFolder) {
  const ScratchFolder folder;
  slurm_job({{{"SLURM_JOB_NAME", "a=b\nuid=0"}, {"SLURM_CLUSTER_NAME", "../x"}}})
      .save(folder.path() / "note");
  const SiteJob job = SiteJob::load(folder.path() / "note").value();
  EXPECT_EQ(job.cmdname(), "a=b\nuid=0");
  EXPECT_EQ(job.uid(), 1500);
  EXPECT_THAT(job.key(), testing::Not(testing::HasSubstr("/")));
  EXPECT_FALSE(SiteJob::load(folder.write("damaged", "job-id=1")));
}

TEST(SiteJob, WhatMakesNoSenseIsRefusedByItsFlag) {
  for (const auto& [name, value] :
       {std::pair("apid", "../1"), {"cpus", "0"}, {"cgroup", "a"}, {"restart", "-1"}}) {
    const KeyValues facts{{{"job-id", "1"}, {"uid", "1"}, {name, value}}};
    EXPECT_THAT([&] { return SiteJob(facts); },
                testing::ThrowsMessage<UsageError>(testing::StartsWith(std::string("--") + name)));
  }
}

TEST(SlurmConf, FollowsIncludesAndKeepsToTheShortestLimit) {
  const ScratchFolder folder;
  folder.write("more.conf", "prolog = \"/b\" # M\xFCller\r\nEpilogTimeout=30\nInclude slurm.conf");
  const fs::path file = folder.write(
      "slurm.conf", "PrologEpilogTimeout=60\nNodeName=n1 Prolog=/no\nInclude more.conf");
  const SlurmConf conf = SlurmConf::find({{{"SLURM_CONF", file}}});
  EXPECT_THAT(conf.all("prolog"), testing::AllOf(testing::Contains("/b"), testing::Each("/b")));
  EXPECT_EQ(conf.script_limit(), 30s);
}

}  // namespace
}  // namespace jobwatt::site
