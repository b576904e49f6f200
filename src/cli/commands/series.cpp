#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "run/launch/session.hpp"
#include "run/python/run_series.hpp"

namespace jobwatt::cli {
namespace {

int print_for_python(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  if (invocation.has("current")) {
    if (const auto folder = run::current_run_folder(settings)) print(folder->native());
    return 0;
  }
  const fs::path run =
      recording::resolve_run(invocation.only_operand().value_or(settings.out), settings.out);
  if (invocation.has("folder")) {
    print(fs::absolute(run).native());
  } else if (invocation.has("words")) {
    run::python::write_words(run, settings, print);
  } else if (invocation.has("shares")) {
    run::python::write_shares(run, print);
  } else if (invocation.has("counters")) {
    run::python::write_counters(run, print);
  } else {
    run::python::write_series(run, print);
  }
  return 0;
}

}  // namespace

/// Hidden: Python's `load` and `steps` start it.
Command series_command() {
  return {.name = "series",
          .operands = "[RUN]",
          .groups = {SettingGroup::storage, SettingGroup::factors},
          .options = {{"counters"}, {"current"}, {"folder"}, {"shares"}, {"words"}},
          .run = print_for_python};
}

}  // namespace jobwatt::cli
