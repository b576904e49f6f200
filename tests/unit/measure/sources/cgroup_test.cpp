#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

using Cgroup = SimulatedNode;

TEST_F(Cgroup, FindsStepAndJobInEveryLayoutOfVersion2) {
  for (const std::string job : {"/system.slice/slurmstepd.scope/job_7",
                                "/system.slice/n1_slurmstepd.scope/s5K1KKYAYG5D00"}) {
    put("proc/self/cgroup", "0::" + job + "/step_batch/user/task_special");
    put("sys/fs/cgroup" + job + "/cpu.stat", "usage_usec 900\nuser_usec 800");
    put("sys/fs/cgroup" + job + "/step_batch/cpu.stat", "usage_usec 500\nuser_usec 400");
    put("sys/fs/cgroup" + job + "/step_batch/memory.current", "4096");
    context.cgroup_scope = CgroupScope::step;
    ASSERT_TRUE(discover("cgroup"));
    EXPECT_EQ(read(), (Readings{{"job/cpu-time", 500}, {"job/memory", 4096}}));
    EXPECT_EQ(series("job/cpu-time").scale, 1e-6);
    context.cgroup_scope = CgroupScope::job;
    ASSERT_TRUE(discover("cgroup"));
    EXPECT_EQ(read(), (Readings{{"job/cpu-time", 900}}));
    context.cgroup_scope = CgroupScope::none;
    EXPECT_FALSE(discover("cgroup"));
  }
}

TEST_F(Cgroup, FollowsAMountOfASubtreeAndCountsStackedDisksOnce) {
  context.cgroup_scope = CgroupScope::step;
  put("proc/self/cgroup", "0::/outer/job_7/step_0/user/task_0");
  put("proc/self/mountinfo",
      "30 1 0:26 /other /sys/fs/wrong rw - cgroup2 cgroup2 rw\n"
      "31 1 0:26 /outer /sys/fs/unified rw shared:9 - cgroup2 cgroup2 rw");
  root.write("sys/fs/unified/job_7/step_0/io.stat", "");
  put("sys/dev/block/253:0/slaves/sda", "");
  ASSERT_TRUE(discover("cgroup"));
  EXPECT_EQ(read(), (Readings{{"job/read", 0}, {"job/written", 0}}));
  put("sys/fs/unified/job_7/step_0/io.stat",
      "253:0 rbytes=10 wbytes=20\n8:0 wbytes=20 rbytes=10 rios=1\n8:16 rbytes=1 wbytes=2");
  EXPECT_EQ(read(), (Readings{{"job/read", 11}, {"job/written", 22}}));
}

TEST_F(Cgroup, ReadsVersion1BesideAnUnusedVersion2) {
  context.cgroup_scope = CgroupScope::job;
  const std::string job = "/slurm_n1/uid_1000/job_7";
  const std::string task = job + "/step_0/task_0\n";
  put("proc/self/cgroup",
      "5:cpu,cpuacct:" + task + "4:memory:" + task + "3:blkio:" + task + "0::/init.scope");
  put("proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup x rw,cpu,cpuacct");
  put("sys/fs/cgroup/cpu,cpuacct" + job + "/cpuacct.usage", "7000000000");
  put("sys/fs/cgroup/memory" + job + "/memory.usage_in_bytes", "8192");
  put("sys/fs/cgroup/blkio" + job + "/blkio.throttle.io_service_bytes",
      "8:0 Read 5\n8:0 Write 6\n8:0 Sync 11\n8:0 Total 11\nTotal 11");
  ASSERT_TRUE(discover("cgroup"));
  EXPECT_EQ(read(), (Readings{{"job/cpu-time", 7000000000},
                              {"job/memory", 8192},
                              {"job/read", 5},
                              {"job/written", 6}}));
  EXPECT_EQ(series("job/cpu-time").scale, 1e-9);
}

TEST_F(Cgroup, ALoginSessionIsNotAJob) {
  context.cgroup_scope = CgroupScope::job;
  put("proc/self/cgroup", "0::/user.slice/session-3.scope");
  put("sys/fs/cgroup/user.slice/cpu.stat", "usage_usec 1");
  put("sys/fs/cgroup/cpu.stat", "usage_usec 1");
  EXPECT_FALSE(discover("cgroup"));
}

}  // namespace
}  // namespace jobwatt::measure
