#include "run/launch/launcher.hpp"

#include <unistd.h>

#include <gmock/gmock.h>

#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {
namespace {

/// From "A=1 B=2"; the first of a name wins.
Environment with(std::string entries) {
  std::ranges::replace(entries, ' ', '\0');
  return Environment::parse(entries);
}

RunMembership place(const std::string& entries, const Settings& settings = {}) {
  return place_wrapper(settings, {"./app"}, with(entries));
}

constexpr const char* batch_script =
    " SLURM_JOB_ID=4711 SLURM_CLUSTER_NAME=lumi SLURM_JOB_NUM_NODES=2 SLURM_PROCID=0 "
    "SLURMD_NODENAME=n1";
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): a test may end so
const std::string srun_task = std::string(" SLURM_STEP_ID=3 SLURM_STEP_NUM_TASKS=2") + batch_script;

struct LauncherCase {
  const char* name;
  const char* rank;
  const char* id;
  const char* rest;
};

class Launchers : public testing::TestWithParam<LauncherCase> {};

TEST_P(Launchers, RanksOfOneLaunchAndNoOtherShareAnId) {
  const LauncherCase& launcher = GetParam();
  const auto rank = [&](int number, const std::string& id, const std::string& around) {
    return place(std::string(launcher.rank) + '=' + std::to_string(number) + ' ' + launcher.id +
                 '=' + id + ' ' + launcher.rest + around);
  };
  // Slurm's variables are still there when one of these runs in its job.
  for (const std::string& around : {std::string(), std::string(batch_script), srun_task}) {
    const RunMembership first = rank(0, "ƒ2x", around);
    const RunMembership other = rank(5, "ƒ2x", around);
    EXPECT_EQ(first.plan.run.launcher, launcher.name);
    EXPECT_EQ(other.execution.rank, 5);
    EXPECT_TRUE(is_identifier(first.plan.run.id));
    EXPECT_EQ(first.plan.folder, other.plan.folder);
    EXPECT_NE(first.plan.run.id, rank(0, "ƒ2y", around).plan.run.id);
    EXPECT_TRUE(first.leads && !other.leads);
  }
}

INSTANTIATE_TEST_SUITE_P(
    FromTheirVariables, Launchers,
    testing::Values(
        LauncherCase{"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_MCA_orte_precondition_transports",
                     "OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=1"},
        LauncherCase{"pals", "PALS_RANKID", "PALS_APID", "MPI_LOCALRANKID=0 PMI_RANK=0"},
        LauncherCase{"aprun", "ALPS_APP_PE", "ALPS_APP_ID", ""},
        LauncherCase{"flux", "FLUX_TASK_RANK", "FLUX_JOB_ID", "FLUX_JOB_SIZE=8"},
        LauncherCase{"jsrun", "JSM_NAMESPACE_RANK", "PMIX_NAMESPACE",
                     "JSM_NAMESPACE_SIZE=8 OMPI_COMM_WORLD_RANK=0"},
        LauncherCase{"torchrun", "RANK", "TORCHELASTIC_RUN_ID", "WORLD_SIZE=8 GROUP_WORLD_SIZE=2"}),
    [](const auto& test) { return test.param.name; });

TEST(RunMembership, ASlurmStepIsNamedByClusterJobAttemptAndStep) {
  EXPECT_EQ(place(srun_task).plan.run.id, "slurm-lumi-4711.3");
  EXPECT_EQ(place("SLURM_RESTART_COUNT=2" + srun_task).plan.run.id, "slurm-lumi-4711-r2.3");
}

TEST(RunMembership, SrunOnACrayIsStillSrun) {
  const std::string pals =
      "PALS_APID=4711.3 PALS_RANKID=0 PALS_LOCAL_RANKID=0 PMI_RANK=0 PMI_SIZE=2";
  const std::string alps = "ALPS_APP_PE=0 ALPS_APP_ID=" + std::to_string((3LL << 32) + 4711);
  for (const std::string& cray : {pals, alps}) {
    const recording::RunInfo run = place(cray + srun_task).plan.run;
    EXPECT_THAT((std::vector{run.launcher, run.id, run.scope}),
                testing::ElementsAre("slurm", "slurm-lumi-4711.3", recording::scope::step));
    EXPECT_TRUE(place(cray + batch_script).needs_agents) << "a step submitted it";

    const std::string hydra =
        std::string("MPI_LOCALRANKID=1 PMI_RANK=5 ").append(cray).append(srun_task);
    EXPECT_EQ(place(hydra).plan.run.launcher, "hydra");
    EXPECT_EQ(rank_in(with(hydra)), 5);
  }
}

TEST(RunMembership, IntelMpiNamesItsLaunch) {
  const auto id = [](int rank, const std::string& uuid) {
    return place("MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1 PMI_SIZE=2 PMI_RANK=" + std::to_string(rank) +
                 " I_MPI_HYDRA_UUID=" + uuid)
        .plan.run.id;
  };
  EXPECT_EQ(id(0, "d8430000-6cc1"), id(1, "d8430000-6cc1"));
  EXPECT_NE(id(0, "d8430000-6cc1"), id(0, "f1430000-852d"));
}

TEST(RunMembership, TheLongestNamesStillMakeAnId) {
  const std::string longest = "SLURM_CLUSTER_NAME=" + std::string(80, 'c') +
                              " SLURM_JOB_ID=4294967293 SLURM_RESTART_COUNT=65535 ";
  EXPECT_TRUE(
      is_identifier(place(longest + "RANK=0 TORCHELASTIC_RUN_ID=x WORLD_SIZE=2").plan.run.id));
}

TEST(RunMembership, ABatchScriptOrASingleTaskMakesAFreshRun) {
  const RunMembership script = place(batch_script);
  EXPECT_TRUE(script.needs_agents);
  EXPECT_NE(script.plan.run.id, place(batch_script).plan.run.id);
  EXPECT_FALSE(place(batch_script, {.this_node = true}).needs_agents);
  EXPECT_TRUE(place("SLURM_STEP_ID=4294967290" + srun_task).needs_agents) << "salloc's shell";

  const std::string single = "SLURM_STEP_NUM_TASKS=1" + srun_task;
  EXPECT_FALSE(place(single).needs_agents);
  EXPECT_NE(place(single).plan.run.id, place(single).plan.run.id);
}

TEST(RunMembership, WithoutALaunchIdEachNodeIsARunUnlessOneIsGiven) {
  const std::string rank = "JSM_NAMESPACE_RANK=4 JSM_NAMESPACE_LOCAL_RANK=0 JSM_NAMESPACE_SIZE=8";
  EXPECT_THAT(place(rank).warnings,
              testing::ElementsAre(
                  testing::Field(&recording::Notice::message, testing::HasSubstr("--run-id"))));
  EXPECT_EQ(place(rank).plan.run.id, place("JSM_NAMESPACE_RANK=5 " + rank).plan.run.id);
  const RunMembership named = place(rank, {.run_id = "mine"});
  EXPECT_EQ(named.plan.run.id, "mine");
  EXPECT_THAT(named.warnings, testing::IsEmpty());
}

TEST(RunMembership, AnotherSchedulersAllocationIsNotPassedOffAsMeasured) {
  EXPECT_THAT(
      place_wrapper({}, {"mpirun", "./app"}, {{{"LSB_JOBID", "7"}, {"LSB_MCPU_HOSTS", "a 4 b 4"}}})
          .warnings,
      testing::ElementsAre(testing::Field(&recording::Notice::message,
                                          testing::HasSubstr("mpirun [OPTIONS] jobwatt run"))));
}

TEST(RunMembership, ATokenCountsOnlyInItsOwnJobAndWhileItsRunLasts) {
  RunToken token{.folder = "/runs/outer",
                 .run = {.id = "outer"},
                 .job_key = "slurm-lumi-4711",
                 .round = 2,
                 .wrapper = recording::ProcessIdentity::of(getpid())};
  const auto joins = [&](const std::string& around) {
    return place("JOBWATT_RUN=" + token.encode() + around);
  };
  const RunMembership nested = joins(srun_task);
  EXPECT_EQ(nested.plan.folder, "/runs/outer");
  EXPECT_THAT(std::tuple(nested.execution.role, nested.execution.round, nested.execution.rank,
                         nested.leads),
              testing::FieldsAre(recording::Role::nested, 2, 0, false));
  EXPECT_FALSE(joins(" SLURM_JOB_ID=4712" + srun_task).outer);
  EXPECT_FALSE(joins(" SLURM_RESTART_COUNT=1" + srun_task).outer);
  ++token.wrapper.start_ticks;
  EXPECT_FALSE(joins(srun_task).outer);
  EXPECT_FALSE(place("JOBWATT_RUN=not-hex").outer);
}

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_THAT(expand_host_list("n[08-10,2],login,r[1-2]c[3]"),
              testing::ElementsAre("n08", "n09", "n10", "n2", "login", "r1c3", "r2c3"));
  for (const char* bad : {"n[1-", "n[3-1]", "n[a]", "n[0-4000000000]"}) {
    EXPECT_THAT(expand_host_list(bad), testing::IsEmpty()) << bad;
  }
}

}  // namespace
}  // namespace jobwatt::run
