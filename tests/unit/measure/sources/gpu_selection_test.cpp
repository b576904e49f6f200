#include "measure/sources/gpu_selection.hpp"

#include "base/text.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class GpuChoice : public testing::Test {
 protected:
  /// The chosen devices, and a question mark for each doubt.
  std::string choose(decltype(Environment::variables) variables) const {
    const GpuSelection selection = select_gpus(gpus, gpu_variables({std::move(variables)}));
    return join(selection.devices, " ") + std::string(selection.warnings.size(), '?');
  }
  std::string cuda(const std::string& list) const {
    return choose({{"CUDA_VISIBLE_DEVICES", list}});
  }

  void use_two_mi250x() {
    gpus = {{GpuVendor::amd, "a0", "GPU-00000000000000a1"},
            {GpuVendor::amd, "a0", "GPU-00000000000000a2"},
            {GpuVendor::amd, "a2", "GPU-00000000000000b1"},
            {GpuVendor::amd, "a2", "GPU-00000000000000b2"}};
  }

  std::vector<Gpu> gpus{{GpuVendor::nvidia, "n2", "GPU-aa11", "", "A100"},
                        {GpuVendor::nvidia, "n0", "GPU-aa22", "", "A100", {"MIG-c1", "MIG-c2"}},
                        {GpuVendor::nvidia, "n1", "GPU-bb33", "", "A100"}};
};

TEST_F(GpuChoice, CudaTakesIndicesUuidsAndMigIds) {
  EXPECT_EQ(choose({}), "n2 n0 n1");
  EXPECT_EQ(cuda("2, 0"), "n1 n2");
  EXPECT_EQ(cuda("GPU-aa22,GPU-b"), "n0 n1");
  EXPECT_EQ(cuda("MIG-c2,MIG-c1"), "n0");
  EXPECT_EQ(cuda("MIG-GPU-bb33/1/0"), "n1");
  EXPECT_EQ(cuda("MIG-bb33/1/0"), "n1");
}

TEST_F(GpuChoice, TheListEndsAtTheFirstInvalidEntry) {
  for (const char* none : {"", "-1", "NoDevFiles"}) EXPECT_EQ(cuda(none), "");
  EXPECT_EQ(cuda("0,-1,1"), "n2");
  EXPECT_EQ(cuda("0,3,1"), "n2?");
  EXPECT_EQ(cuda("GPU-aa"), "?") << "an ambiguous prefix";
  EXPECT_EQ(cuda("all"), "?");
}

TEST_F(GpuChoice, IndicesAmongDifferentModelsAreDoubted) {
  gpus[0].model = "T400";
  EXPECT_EQ(cuda("0"), "n2?");
  EXPECT_EQ(cuda("0,1,2"), "n2 n0 n1");
  EXPECT_EQ(cuda("GPU-bb33"), "n1");
  EXPECT_EQ(choose({{"CUDA_VISIBLE_DEVICES", "0"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}), "n2");
}

TEST_F(GpuChoice, HipChoosesAmongWhatRocrShows) {
  use_two_mi250x();
  EXPECT_EQ(choose({{"ROCR_VISIBLE_DEVICES", "0,1"}}), "a0");
  EXPECT_EQ(choose({{"ROCR_VISIBLE_DEVICES", "GPU-00000000000000b2"}}), "a2");
  EXPECT_EQ(choose({{"ROCR_VISIBLE_DEVICES", "1,3"}, {"HIP_VISIBLE_DEVICES", "1"}}), "a2");
  EXPECT_EQ(choose({{"HIP_VISIBLE_DEVICES", ""}}), "");
  EXPECT_EQ(choose({{"GPU_DEVICE_ORDINAL", "2"}}), "a2");
  EXPECT_EQ(cuda("3"), "a2");
  EXPECT_EQ(choose({{"HIP_VISIBLE_DEVICES", "0"}, {"CUDA_VISIBLE_DEVICES", "3"}}), "a0");
}

TEST_F(GpuChoice, SlurmsOneListInEveryVariableAppliesOnce) {
  const decltype(Environment::variables) slurm{{"CUDA_VISIBLE_DEVICES", "2"},
                                               {"ROCR_VISIBLE_DEVICES", "2"},
                                               {"GPU_DEVICE_ORDINAL", "2"},
                                               {"ZE_AFFINITY_MASK", "2"}};
  EXPECT_EQ(choose(slurm), "n1");
  use_two_mi250x();
  EXPECT_EQ(choose(slurm), "a2");
}

TEST_F(GpuChoice, EachVariableGovernsItsOwnVendor) {
  gpus.push_back({GpuVendor::intel, "i0"});
  gpus.push_back({GpuVendor::intel, "i1"});
  EXPECT_EQ(choose({{"ZE_AFFINITY_MASK", "1.0"}, {"ROCR_VISIBLE_DEVICES", ""}}), "n2 n0 n1 i1");
  EXPECT_EQ(cuda(""), "i0 i1");
}

TEST_F(GpuChoice, OnlyGpuVariablesAreKept) {
  const Environment all{{{"TOKEN", "secret"}, {"HIP_VISIBLE_DEVICES", ""}}};
  EXPECT_THAT(gpu_variables(all).variables, ElementsAre(Pair("HIP_VISIBLE_DEVICES", "")));
}

TEST_F(GpuChoice, AnIdThatNoOtherGpuHasIsThatOfTheOneAsleep) {
  gpus[1] = {GpuVendor::nvidia, "n0"};
  EXPECT_EQ(cuda("GPU-aa11"), "n2");
  EXPECT_EQ(cuda("GPU-bb33"), "n1");
  EXPECT_EQ(cuda("GPU-cc44"), "n0");
}

TEST_F(GpuChoice, ACommandThatChoosesItsOwnGpusGetsAHint) {
  const auto hints = [&](const std::vector<std::string>& command, const Environment& around = {}) {
    return join(select_gpus(gpus, job_gpu_variables({}, around, command)).warnings, "\n");
  };
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"env", "A=b", "CUDA_VISIBLE_DEVICES=1,2", "./app"},
           {"sh", "-c", "cd x;export CUDA_VISIBLE_DEVICES=\"1,2\"; ./app"},
           {"srun", "--export=ALL,CUDA_VISIBLE_DEVICES=1,2", "./app"},
           {"mpiexec", "-genv", "CUDA_VISIBLE_DEVICES", "1,2", "./app"},
           {"python", "-c", "os.environ['CUDA_VISIBLE_DEVICES'] = '1,2'"}}) {
    EXPECT_THAT(hints(command), AllOf(HasSubstr("counts 3 GPUs"),
                                      HasSubstr("CUDA_VISIBLE_DEVICES=1,2 jobwatt run")));
    EXPECT_EQ(hints(command, {{{"CUDA_VISIBLE_DEVICES", "1,2"}}}), "");
  }
  for (const char* line :
       {"echo $CUDA_VISIBLE_DEVICES", "MY_CUDA_VISIBLE_DEVICES=1 ./app",
        "HIP_VISIBLE_DEVICES=1 app", "echo CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES",
        "echo ${CUDA_VISIBLE_DEVICES=0}"}) {
    EXPECT_EQ(hints({"sh", "-c", line}), "") << line;
  }
  use_two_mi250x();
  gpus.push_back({GpuVendor::intel, "i0"});
  for (const std::string name :
       {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    EXPECT_THAT(hints({"env", name + "=1", "./app"}), HasSubstr(name + "=1 jobwatt run"));
  }
  EXPECT_EQ(hints({"env", "ZE_AFFINITY_MASK=0", "./app"}), "") << "it is the only one";
}

}  // namespace
}  // namespace jobwatt::measure
