#include "analysis/profile/activity.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace jobwatt::analysis {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_mpi_library(std::string_view library) {
  return starts_with_any(library, {"libmpi.", "libmpi_", "libmpi-", "libmpich", "libmpifort",
                                   "libmpicxx", "libopen-pal", "libopen-rte", "mca_"});
}

/// A call into these is a part of what its caller does.
bool is_system_library(std::string_view library) {
  return starts_with_any(library, {"libc.", "libc-", "libpthread", "[vdso]"});
}

/// Only the innermost frame counts, since these runtimes also call the program's own code.
bool spins(const recording::Function& function, const recording::Function& caller) {
  if (function.name.starts_with("omp_get_"))
    return false;  // the program asks for the time or the like
  return starts_with_any(function.library, {"libgomp", "libomp", "libiomp", "libnvomp"}) ||
         function.name == "blas_thread_server" || function.name == "exec_blas_async_wait" ||
         (function.name == "sched_yield" && contains(caller.library, "blas"));
}

}  // namespace

std::string_view to_string(CpuActivity activity) {
  constexpr std::array names{"compute", "mpi", "spin", "kernel", recording::profile_name::unseen};
  return names.at(static_cast<std::size_t>(activity));
}

std::string mpi_call_name(std::string_view function) {
  std::string name = lower_case(function.substr(0, 64));
  if (name.starts_with("pmpi_")) name.erase(0, 1);
  if (!name.starts_with("mpi_") || name.find_first_of(" (:") != std::string::npos) return "";
  while (name.ends_with('_')) name.pop_back();
  for (const std::string_view suffix : {"_f08ts", "_f08"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  if (name.size() < 5) return "";
  std::transform(name.begin(), name.begin() + 5, name.begin(),
                 [](unsigned char letter) { return std::toupper(letter); });
  return name;
}

StackActivity activity_at(const CallTree& tree, std::uint32_t node,
                          const StackActivity& of_parent) {
  using enum CpuActivity;
  const recording::Function& function = tree.function_of(node);
  const std::uint32_t parent = tree.nodes()[node].parent;
  // Where MPI is linked statically, only the names show it.
  const bool enters_mpi = is_mpi_library(function.library) ||
                          (parent != 0 && starts_with_any(function.name, {"MPI_", "PMPI_"}));
  if (of_parent.activity == mpi || enters_mpi) {
    const bool names_call = of_parent.mpi_call == 0 && !mpi_call_name(function.name).empty();
    return {mpi, names_call ? node : of_parent.mpi_call};
  }
  const bool is_kernel = function.name == recording::profile_name::kernel;
  if (spins(function, tree.function_of(parent)) ||
      (of_parent.activity == spin && (is_kernel || is_system_library(function.library))))
    return {spin};
  if (is_kernel) return {kernel};
  const bool is_unknown = function.name == recording::profile_name::unseen ||
                          function.name == recording::profile_name::other;
  return {is_unknown ? unseen : compute};
}

}  // namespace jobwatt::analysis
