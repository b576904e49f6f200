#include "compat/perun/command/monitoring.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compat/perun/files/app_file.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "compat/perun/files/run_to_tree.hpp"
#include "compat/perun/files/views.hpp"
#include "run/launch/supervisor.hpp"
#include "settings/loading.hpp"
#include "views/report/phrases.hpp"
#include "views/report/warning_help.hpp"

namespace jobwatt::compat::perun {
namespace {

/// After a failure or a signal, a scheduler's SIGKILL may be near.
constexpr Nanos timeout_after_failure = 2s;

}  // namespace

Settings settings_for(const Configuration& configuration, const SensorFilter& filter,
                      const Environment& environment) {
  Settings settings = load_settings({.environment = environment});
  const auto set = [&](std::string_view setting, const std::string& value, std::string_view name) {
    apply_setting(settings, *find_setting(setting), value,
                  {Precedence::flag, configuration.place(name)});
  };
  const auto take = [&](std::string_view setting, std::string_view name, const char* unit = "") {
    set(setting, configuration.text(name) + unit, name);
  };
  for (const auto& [setting, option] : factor_options) take(setting, option);
  take("period", "sampling_period", "s");
  take("rounds", "rounds");
  take("warmup-rounds", "warmup_rounds");

  std::vector<std::string> excluded = settings.exclude_sources;
  for (const measure::SourceType& type : measure::sensor_types()) {
    const std::string backend = backend_of(type.name);
    const bool gives_sensors = type.pace == measure::Pace::energy || backend != type.name;
    if (gives_sensors && !filter.wants_backend(backend)) excluded.emplace_back(type.name);
  }
  if (excluded != settings.exclude_sources)
    set("exclude-sources", join(excluded, ","), "exclude_backends");
  // Whoever leaves out the CPU's sensor wants no guess in its place.
  if (!filter.wants_backend("powercap_rapl") || !filter.wants_backend("estimate")) {
    set("estimate", "false", "exclude_backends");
  }
  return settings;
}

Monitoring::Monitoring(Configuration configuration, const std::string& name, int call,
                       const Environment& environment)
    : configuration_(std::move(configuration)),
      filter_(configuration_),
      settings_(settings_for(configuration_, filter_, environment)),
      run_id_(configuration_.text("run_id")),
      folder_(configuration_.text("data_out")) {
  std::string app = configuration_.text("app_name");
  if (app == "SLURM") app = environment.text("SLURM_JOB_NAME");
  settings_.name = safe_name(app.empty() ? name : app);
  settings_.quiet = true;
  if (run_id_ == "SLURM") run_id_ = environment.text("SLURM_JOB_ID");
  if (folder_.native().starts_with("~/") && environment.has("HOME")) {
    folder_ = environment.text("HOME") + folder_.native().substr(1);
  }

  // One launch may measure several things in turn, and each is a run of its own.
  const std::optional<run::Launch> launch =
      detect_launch(environment, run::SchedulerJob::of(environment));
  std::string shared = settings_.run_id;
  if (shared.empty() && launch && launch->is_parallel()) shared = launch->id;
  if (!shared.empty()) {
    const std::string subject = fmt::format("{} {} {}", settings_.name, run_id_, call);
    settings_.run_id = fmt::format("{}-{}", shared.substr(0, 55), digest_hex(subject, 8));
  }
  if (run_id_.empty()) run_id_ = local_time_text(std::chrono::system_clock::now());
}

analysis::RunSummary Monitoring::await_run(const run::Measurement& measurement,
                                           const recording::ExecutionEnd& ending) const {
  const fs::path& rescued = measurement.link().rescued_to();
  const fs::path folder =
      rescued.empty() ? measurement.membership().plan.folder : rescued.parent_path();
  Deadline deadline = after(from_seconds(configuration_.number("queue_timeout")));
  for (Nanos pause = 10ms;; pause = std::min<Nanos>(2 * pause, 1s)) {
    if (ending.exit_code != 0 || run::pending_termination())
      deadline = std::min(deadline, after(timeout_after_failure));
    analysis::RunSummary run = analysis::load_runs({folder});
    const bool is_whole =
        run.state != analysis::State::running && run.missing_nodes == 0 &&
        std::ranges::count(run.warnings, "ranks-missing"_warning, &analysis::Warning::code) == 0;
    if (is_whole || passed(deadline)) return run;
    std::this_thread::sleep_for(pause);
  }
}

std::vector<fs::path> Monitoring::write_files(std::vector<Node>& runs) const {
  fs::path file = folder_ / (settings_.name + ".hdf5");
  Node app;
  try {
    app = accumulate(file, settings_.name, runs);
  } catch (const Error& error) {
    print_message(error.what());
    file = folder_ / fmt::format("{}_{}.hdf5", settings_.name, runs.front().id);
    app = accumulate(file, settings_.name, runs);
  }
  const std::string format = configuration_.text("format");
  if (format == "pickle") print_message(no_pickle(file));
  if (!is_view(format)) return {file};
  formats::OutputFolder out(folder_);
  write_view(format, format == "json" ? read_app_file(file) : app, runs.front(), out);
  std::vector<fs::path> files = out.commit();
  files.insert(files.begin(), file);
  return files;
}

void Monitoring::print_result(const analysis::RunSummary& run, const Node& tree,
                              const std::vector<fs::path>& files) const {
  const std::string level = configuration_.text("log_lvl");
  if (level == "ERROR" || level == "CRITICAL") return;
  std::vector<std::string> names(files.size());
  std::ranges::transform(files, names.begin(),
                         [](const fs::path& file) { return file.lexically_normal(); });
  const bool has_energy = tree.metrics.contains("energy");
  std::vector<std::string> lines{fmt::format(
      "{} in {} ({}); wrote {}", has_energy ? format_si(tree.total("energy"), "J") : "no energy",
      format_seconds(tree.total("runtime")), basis_text(tree), join(names, " and "))};
  for (const analysis::Warning& warning : run.warnings) {
    if (warning.code == "regions-shared-by-time"_warning) continue;  // perun divides no energy
    lines.push_back((warning.host.empty() ? "" : warning.host + ": ") +
                    views::explain_warning(warning.code, warning.message));
  }
  constexpr std::size_t most_lines = 6;
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.push_back(fmt::format(R"("jobwatt report {}" has more warnings)",
                                views::path_phrase(run.folders.front())));
  }
  const std::string log_file = configuration_.text("log_file");
  const Descriptor log = Descriptor::open(log_file, O_WRONLY | O_APPEND | O_CREAT);
  if (!log && !log_file.empty()) print_message(cannot("write", log_file));
  for (const std::string& line : lines) {
    if (!log || write_all(log.get(), printable(line) + '\n') == 0) print_message(printable(line));
  }
}

std::optional<Node> Monitoring::write_result(
    const run::Measurement& measurement, const recording::ExecutionEnd& ending,
    std::optional<std::map<std::size_t, RoundCalls>> calls) const try {
  if (!measurement.membership().leads || measurement.link().recording().empty())
    return std::nullopt;
  const analysis::RunSummary run = await_run(measurement, ending);
  if (run.rounds.empty()) {
    print_message("no round was measured, so perun's files are left as they were");
    return std::nullopt;
  }
  Metadata configuration = configuration_.metadata();
  configuration["output.app_name"] = settings_.name;
  configuration["output.run_id"] = run_id_;
  std::vector<Node> runs;
  runs.push_back(tree_of(run, {.app = settings_.name,
                               .run_id = run_id_,
                               .factors = settings_,
                               .configuration = std::move(configuration),
                               .choose_sensors = std::bind_front(&SensorFilter::choose, &filter_),
                               .calls = std::move(calls)}));
  print_result(run, runs.front(), write_files(runs));
  return std::move(runs.front());
} catch (const std::exception& error) {
  print_message(fmt::format(R"({}; the run is kept, for "jobwatt export --to perun-hdf5 {}")",
                            error.what(),
                            views::path_phrase(measurement.membership().plan.folder)));
  return std::nullopt;
}

}  // namespace jobwatt::compat::perun
