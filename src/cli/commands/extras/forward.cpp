#include "base/error.hpp"
#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "run/forwarder/forwarder.hpp"

namespace jobwatt::cli {
namespace {

int forward_recordings(const Invocation& invocation) {
  SettingInputs inputs = invocation.inputs;
  inputs.reads_files = !invocation.has("follow");  // a sampler passes on what it was given
  Settings settings = load_settings(inputs);
  settings.allow_control = invocation.has("fetch-orders");
  if (settings.live.empty()) throw UsageError("name the server: jobwatt forward --live URL");
  if (invocation.has("follow")) {
    run::forward_for_sampler(invocation.option("follow"), settings, inputs.environment);
  } else {
    const fs::path run =
        recording::resolve_run(invocation.only_operand().value_or(settings.out), settings.out);
    print(run::forward_run(run, settings, inputs.environment));
  }
  return 0;
}

}  // namespace

Command forward_command() {
  return {.name = "forward",
          .summary = R"(Send a run to a "jobwatt serve" on another machine)",
          .operands = "[RUN]",
          .example = "jobwatt forward --live http://login1:8642 jobwatt-runs/slurm-lumi-4711.0",
          .description =
              "Only what the server lacks is sent, so this also completes a run whose forwarding "
              "was interrupted.",
          .common = {"live"},
          .groups = {SettingGroup::storage},
          .settings = {"live", "tls-ca"},
          .options = {{"follow", "RECORDING", ""}, {"fetch-orders", "", ""}},
          .run = forward_recordings};
}

}  // namespace jobwatt::cli
