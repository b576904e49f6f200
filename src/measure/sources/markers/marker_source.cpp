#include "measure/sources/markers/marker_source.hpp"

#include <unistd.h>

#include "base/counter_selection.hpp"
#include "measure/sources/markers/collector.hpp"

namespace jobwatt::measure {
namespace {

Discovery listen_for_markers(const SourceContext& context) {
  return {.source = std::make_unique<MarkCollector>(context.marker_address,
                                                    parse_counter_selectors(context.counters),
                                                    context.find_rank, context.keep_segment)};
}

}  // namespace

extern const SourceType marker_source{
    .name = "markers",
    .description = "The job's regions and counters",
    .discover = listen_for_markers,
    .can_block = false,
    .measures_job = true,
    .runs_as_root = false,  // site mode takes nothing from a job's processes
    .is_sensor = false,
};

std::string marker_address(const std::string& name, const fs::path& socket_dir) {
  std::error_code failure;
  const std::string path = socket_dir.empty() ? "" : fs::absolute(socket_dir, failure) / name;
  const bool usable = !failure && markers::SocketAddress::of(path).length != 0;
  return usable ? path : '@' + name;
}

Environment marker_variables(const std::string& execution, const std::string& address) {
  const std::string value = execution + ',' + address;
  Environment environment;
  for (const std::string prefix : {"", "APPTAINERENV_", "SINGULARITYENV_"}) {
    environment.variables[prefix + markers::address_variable] = value;
  }
  return environment;
}

std::string session_marker_address(const Environment& environment, pid_t shell) {
  const std::optional<std::string> job = environment.find("SLURM_JOB_ID");
  return markers::session_address(job ? job->c_str() : nullptr, shell).data();
}

std::string marked_execution(const Environment& environment) {
  const std::string value = environment.text(markers::address_variable);
  return value.substr(0, value.find(','));
}

void send_shell_mark(bool begins, const std::string& region) {
  using markers::MessageKind;
  markers::Destination sampler = markers::Destination::find();
  sampler.pid_namespace = markers::own_pid_namespace();
  if (sampler) sampler.send(begins ? MessageKind::begin : MessageKind::end, ::getppid(), region);
}

}  // namespace jobwatt::measure
