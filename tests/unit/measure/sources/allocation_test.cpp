#include "measure/sources/allocation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

/// A node with 8 cores, each of which has the threads N and N + 8.
class Allocation : public SimulatedNode {
 protected:
  Allocation() {
    std::string stat = "cpu  0";
    for (int cpu = 0; cpu < 16; ++cpu) {
      stat += fmt::format("\ncpu{} 0", cpu);
      put(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
          fmt::format("{},{}", cpu % 8, cpu % 8 + 8));
    }
    put("proc/stat", stat);
  }

  std::optional<int> threads(int slurm_cpus, const std::string& affinity) {
    put("proc/self/status", "Name:\tjobwatt\nCpus_allowed_list:\t" + affinity);
    return allocated_threads(context, slurm_cpus);
  }

  /// The chosen devices, and a question mark for each doubt.
  std::string gpus_of(std::string entries) const {
    std::ranges::replace(entries, ' ', '\0');
    const GpuSelection selection =
        select_gpus({{GpuVendor::nvidia, "n0", "GPU-a"},
                     {GpuVendor::nvidia, "n1", "GPU-b"},
                     {GpuVendor::intel, "i0"}},
                    job_gpu_variables(context, Environment::parse(entries), {"./app"}));
    return join(selection.devices, " ") + std::string(selection.warnings.size(), '?');
  }
};

TEST_F(Allocation, SlurmsCpusAreCoresIfTheJobMayUseExactlyThatMany) {
  EXPECT_EQ(threads(8, "0-15"), 16);
  EXPECT_EQ(threads(4, "0-3,8-11"), 8);
  EXPECT_EQ(threads(1, "2,10"), 2);
}

TEST_F(Allocation, OtherwiseTheyAreThreads) {
  EXPECT_EQ(threads(16, "0-15"), 16);
  EXPECT_EQ(threads(8, "0-3,8-11"), 8);
  EXPECT_EQ(threads(4, "0-3"), 4);
  EXPECT_EQ(threads(3, "0-15"), 3) << "nothing confines the job";
  EXPECT_EQ(threads(8, "0,8"), 8) << "the task is bound, and there is no cpuset";
  EXPECT_EQ(threads(8, "junk"), 8);
  EXPECT_EQ(allocated_threads(context, std::nullopt), std::nullopt);
}

TEST_F(Allocation, ABoundTaskAsksItsStepsCpuset) {
  put("proc/self/cpuset", "/slurm/uid_7/job_77/step_0");
  put("sys/fs/cgroup/cpuset/slurm/uid_7/job_77/step_0/cpuset.cpus", "0-15");
  EXPECT_EQ(threads(8, "0,8"), 16);
  EXPECT_EQ(threads(8, "0-3,8-11"), 8);
  put("proc/self/cpuset", "/system.slice/slurmstepd.scope/job_77/step_0/user/task_1");
  put("sys/fs/cgroup/system.slice/slurmstepd.scope/job_77/step_0/cpuset.cpus.effective",
      "0-3,8-11");
  EXPECT_EQ(threads(4, "1,9"), 8);
  EXPECT_EQ(threads(8, "1,9"), 8);
}

TEST_F(Allocation, AJobOnAPartOfANodeHasNoGpuUnlessItWasGivenOrNamesOne) {
  const std::string job = " SLURM_JOB_ID=77 SLURM_CPUS_ON_NODE=2";
  EXPECT_EQ(gpus_of(job), "??");
  EXPECT_EQ(gpus_of("CUDA_VISIBLE_DEVICES=1" + job), "n1?");
  EXPECT_EQ(gpus_of("SLURM_GPUS_ON_NODE=2" + job), "n0 n1 i0");
  EXPECT_EQ(gpus_of("SLURM_JOB_GPUS=0,1" + job), "n0 n1 i0");
  EXPECT_EQ(gpus_of("SLURM_STEP_ID=0 SLURM_STEP_GPUS=0,1" + job), "n0 n1 i0");
  EXPECT_EQ(gpus_of("SLURM_STEP_ID=0 SLURM_JOB_GPUS=0,1" + job), "??") << "srun --gres=none";
}

TEST_F(Allocation, AJobWithTheWholeNodeHasItsGpus) {
  EXPECT_EQ(gpus_of(""), "n0 n1 i0");
  EXPECT_EQ(gpus_of("SLURM_JOB_ID=77 SLURM_CPUS_ON_NODE=16"), "n0 n1 i0");
  EXPECT_EQ(gpus_of("SLURM_JOB_ID=77 SLURM_CPUS_ON_NODE=1 SLURM_JOB_CPUS_PER_NODE=16(x2)"),
            "n0 n1 i0");
  put("proc/self/status", "Cpus_allowed_list:\t0-15");
  EXPECT_EQ(gpus_of("SLURM_JOB_ID=77 SLURM_CPUS_ON_NODE=8"), "n0 n1 i0");
}

}  // namespace
}  // namespace jobwatt::measure
