#include "compat/perun/command/monitor.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "compat/perun/command/monitoring.hpp"
#include "compat/perun/files/json_file.hpp"
#include "run/launch/hydra.hpp"
#include "run/launch/supervisor.hpp"
#include "run/launch/wrapper.hpp"
#include "run/python/round_server.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr Nanos callback_timeout = 10s;

/// The folder in which jobwatt's own package is called "perun".
fs::path package_folder() { return data_folder() / "python"; }

// NOLINTBEGIN(concurrency-mt-unsafe): there is no second thread yet
/// A run that is going on around this one does not end with it, so this one does not join it.
Environment own_environment() {
  ::unsetenv(run::run_variable);
  return Environment::current();
}

void put_package_first() {
  const std::string others = Environment::current().text("PYTHONPATH");
  const std::string path = package_folder().native() + (others.empty() ? "" : ':' + others);
  ::setenv("PYTHONPATH", path.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

/// Calls a function of _script.py. As for perun, the Python is that of our virtual environment.
std::vector<std::string> python_command(std::string_view function) {
  const fs::path programs = core_program().parent_path();
  std::error_code absent;
  const bool in_environment = fs::exists(programs.parent_path() / "pyvenv.cfg", absent);
  return {in_environment ? programs / "python" : "python3", "-c",
          fmt::format("import sys; sys.path[:1] = sys.argv[1:2]; import perun._script as s; s.{}()",
                      function),
          package_folder()};
}

void require_readable(const std::string& file, std::string_view advice = {}) {
  if (!read_file(file, 1)) throw UsageError(cannot("read", file) + std::string(advice));
}

std::pair<Descriptor, Descriptor> stream_pair() {
  auto ends = socket_pair(SOCK_STREAM);
  if (!ends.first) throw Error(cannot("make", "a socket"));
  return ends;
}

/// Runs live callbacks beside a program, until the socket that it returns is shut.
Descriptor start_listener(const std::vector<std::string>& files,
                          const run::Measurement& measurement) {
  const std::optional<run::Launch>& launch = measurement.membership().launch;
  if (files.empty() || (launch && launch->local_rank.value_or(launch->rank) != 0)) return {};
  std::vector<std::string> command = python_command("listen");
  command.insert(command.end(), {core_program(), measurement.link().recording()});
  command.insert(command.end(), files.begin(), files.end());
  auto ends = stream_pair();
  const auto listen = [&] {
    ::dup2(ends.second.get(), STDIN_FILENO);
    unblock_all_signals();
    ::execvp(command.front().c_str(), c_strings(command).data());
    print_message(cannot("run", command.front()) + "; there will be no live callbacks");
  };
  if (!spawn_detached("listener", {STDOUT_FILENO, STDERR_FILENO, ends.second.get()}, listen)) {
    print_message(cannot("start", "the live callbacks"));
  }
  return std::move(ends.first);
}

[[noreturn]] void monitor_program(const Arguments& arguments, const Monitoring& monitoring) {
  Descriptor listener;
  const auto ready = [&](const run::Measurement& measurement) {
    listener = start_listener(arguments.live_callback_files, measurement);
  };
  const auto ended = [&](const run::Measurement& measurement,
                         const recording::ExecutionEnd& ending) {
    monitoring.write_result(measurement, ending);
    if (!listener) return;
    ::shutdown(listener.get(), SHUT_WR);
    await_readable(listener.get(), after(callback_timeout));
  };
  run::run_wrapped(monitoring.settings(), arguments.operands, {}, {ready, ended});
}

run::RunMembership place_python(Settings settings, const std::vector<std::string>& command,
                                measure::Target target, const Environment& environment) {
  // Rounds are Python's to run, so each rank of a launch can have them.
  const int rounds = std::exchange(settings.rounds, 1);
  const int warmups = std::exchange(settings.warmup_rounds, 0);
  settings.this_node = true;
  run::RunMembership membership = run::place_wrapper(settings, command, environment);
  membership.plan.settings.rounds = rounds;
  membership.plan.settings.warmup_rounds = warmups;
  membership.options.target = target;
  return membership;
}

/// As in perun, all rounds run in one interpreter, so that imports and MPI last from one to the
/// next. The run's result is as in perun's JSON.
class PythonSession : public run::python::RoundServer {
 public:
  PythonSession(const Monitoring& monitoring, const std::vector<std::string>& command,
                measure::Target target, const Environment& environment)
      : RoundServer(place_python(monitoring.settings(), command, target, environment), environment,
                    monitoring.settings().rounds),
        monitoring_(monitoring) {}

 private:
  void on_calls(const Json& request) override {
    if (!calls_) calls_.emplace();
    Calls& calls =
        (*calls_)[request.at("round").get<std::size_t>()][request.at("region").get<std::string>()]
                 [request.at("rank").get<int>()];
    for (const Json& edge : request.at("edges_s")) calls.edges.push_back(edge.get<double>());
    calls.count = calls.edges.size() / 2;
  }

  std::string on_finish(const recording::ExecutionEnd& ending, bool wants_result) override {
    const std::optional<Node> run =
        monitoring_.write_result(measurement(), ending, std::move(calls_));
    if (!run || !wants_result) return "null";
    std::string text;
    write_json(*run, [&](std::string_view piece) { text += piece; });
    return text;
  }

  const Monitoring& monitoring_;
  std::optional<std::map<std::size_t, RoundCalls>> calls_;
};

recording::ExecutionEnd await_script(run::Supervisor& supervisor, PythonSession& session,
                                     int socket) {
  const Descriptor either(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event readable{.events = EPOLLIN};
  for (const int fd : {supervisor.fd(), socket})
    ::epoll_ctl(either.get(), EPOLL_CTL_ADD, fd, &readable);
  for (LineReader orders(socket);;) {
    const std::optional<recording::ExecutionEnd> ending = supervisor.handle_events();
    while (const auto line = orders.next(after(0s))) {
      session.handle(*line, supervisor.termination().has_value());
    }
    if (ending) return *ending;
    session.measurement().wait_for(orders.has_ended() ? supervisor.fd() : either.get(),
                                   Deadline::max());
  }
}

[[noreturn]] void monitor_script(const Arguments& arguments, const Monitoring& monitoring,
                                 const Environment& environment) {
  run::InheritedProcessState inherited_state;
  PythonSession session(monitoring, arguments.operands, measure::Target::descendants, environment);
  const Environment variables = session.hold_markers();
  run::Supervisor supervisor(inherited_state);
  auto [ours, theirs] = stream_pair();
  // The copy is inherited, and lies above the numbers that a script may close or count on.
  const int high = ::fcntl(theirs.get(), F_DUPFD, 200);
  theirs = Descriptor(high >= 0 ? high : ::dup(theirs.get()));
  std::vector<std::string> command = python_command("main");
  command.push_back(std::to_string(theirs.get()));
  command.insert(command.end(), arguments.live_callback_files.begin(),
                 arguments.live_callback_files.end());
  command.emplace_back("--");
  command.insert(command.end(), arguments.operands.begin(), arguments.operands.end());
  session.greet(ours.get());
  supervisor.start(command, variables);
  theirs.close();
  inherited_state.let_go();

  const recording::ExecutionEnd ending = await_script(supervisor, session, ours.get());
  session.close(ending);
  run::finalize_hydra();
  run::exit_like(ending);
}

}  // namespace

void monitor(const Arguments& arguments, const Configuration& configuration) {
  if (arguments.operands.empty()) {
    throw UsageError(
        "name a script or a program: jobwatt perun monitor train.py, or monitor -b ./solver");
  }
  const bool is_program = arguments.switches.contains("binary");
  const fs::path path = arguments.operands.front();
  if (!is_program) require_readable(path, "; for a program that is no Python script, add --binary");
  if (!is_program && read_file(path, 4) == "\177ELF") {
    throw UsageError(path.native() + " is no Python script; add --binary");
  }
  for (const std::string& file : arguments.live_callback_files) require_readable(file);
  put_package_first();
  const Environment environment = own_environment();
  const Monitoring monitoring(configuration, is_program ? path.filename() : path.stem(), 0,
                              environment);
  if (is_program) monitor_program(arguments, monitoring);
  monitor_script(arguments, monitoring, environment);
}

void attach(const Arguments& arguments, const Configuration& configuration) {
  const Environment environment = own_environment();
  PythonSession::become_parents_helper();
  const std::string& name = arguments.operands.at(0);
  const Monitoring monitoring(
      configuration, name, parse_integer<int>(arguments.operands.at(1)).value_or(0), environment);
  PythonSession(monitoring, {name}, measure::Target::parent, environment).serve_parent();
}

}  // namespace jobwatt::compat::perun
