#include "measure/sources/common/perf_event.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {

Descriptor open_perf_event(perf_event_attr attributes, pid_t pid, int cpu) {
  attributes.size = sizeof attributes;
  return Descriptor(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

Discovery failed_perf_discovery(const SourceContext& context, std::string_view event,
                                int paranoid) {
  const int code = errno;
  const bool absent = code == ENOENT || code == ENODEV || code == EOPNOTSUPP;
  Discovery discovery{
      .problem = fmt::format("cannot open the perf event {}: {}", event,
                             absent ? "the CPU or virtual machine lacks it" : errno_text(code)),
      .denied = code == EACCES || code == EPERM};
  if (!discovery.denied) return discovery;

  const auto level =
      parse_integer(read_trimmed(context.procfs / "sys/kernel/perf_event_paranoid").value_or(""));
  if (level && *level <= paranoid) {
    discovery.problem += " (by a container's or a security policy)";
    discovery.remedy = "allow perf_event_open, for example with docker run --cap-add PERFMON";
    return discovery;
  }
  if (level) discovery.problem += fmt::format(" (perf_event_paranoid is {})", *level);
  discovery.remedy = fmt::format(
      "echo kernel.perf_event_paranoid={} > /etc/sysctl.d/60-jobwatt.conf && sysctl --system"
      "  # some sites do it per job: sbatch --constraint=perfparanoid",
      paranoid);
  return discovery;
}

}  // namespace jobwatt::measure
