#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/profile/call_tree.hpp"

namespace jobwatt::analysis {

enum class CpuActivity : std::uint8_t {
  compute,
  mpi,     ///< Anywhere in MPI, with the kernel's time there. Waiting and copying look alike.
  spin,    ///< An OpenMP or BLAS thread waits busily.
  kernel,  ///< Outside the two above.
  unseen,
};

std::string_view to_string(CpuActivity activity);

struct StackActivity {
  CpuActivity activity = CpuActivity::compute;
  std::uint32_t mpi_call = 0;  ///< The node of the outermost function that names one, or 0.
};

/// Of a node of the tree, from that of its parent.
StackActivity activity_at(const CallTree& tree, std::uint32_t node, const StackActivity& of_parent);

/// "MPI_Allreduce" for PMPI_Allreduce and Fortran's mpi_allreduce_ too. Empty for any other
/// function.
std::string mpi_call_name(std::string_view function);

}  // namespace jobwatt::analysis
