#include "formats/paraver/views.hpp"

#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/paraver/run_labels.hpp"
#include "formats/paraver/trace_writer.hpp"

namespace jobwatt::formats::paraver {
namespace {

struct ViewWindow {
  std::string_view title;
  std::uint32_t type = 0;
  std::string_view label;
  std::string_view level = "task";
  /// A metric is stamped at its end and drawn as a gradient; anything else has a colour each.
  enum class Values { metric, names_at_end, names_at_begin } values = Values::metric;
};

std::string format_window(const ViewWindow& window, std::size_t number) {
  std::string text = fmt::format(
      R"(
< NEW DISPLAYING WINDOW {0} >
window_name {0}
window_type single
window_id {1}
window_position_x 400
window_position_y {2}
window_width 900
window_height 180
window_comm_lines_enabled false
window_flags_enabled false
window_units Seconds
window_compute_y_max true
window_level {3}
window_begin_time_relative 0.0
window_end_time_relative 1.0
window_open true
window_drawmode draw_maximum
window_drawmode_rows draw_maximum
window_synchronize 1
window_selected_functions {{ 5, {{ {{appl, Adding}}, {{task, Adding}}, {{thread, {4} Evt Val}}, {{evt_type, =}}, {{evt_value, All}} }} }}
window_filter_module evt_type 1 {5}
)",
      window.title, number, 40 + 220 * (number - 1), window.level,
      window.values == ViewWindow::Values::names_at_begin ? "Last" : "Next", window.type);
  // A label that Paraver cannot read back would hide the number.
  if (!window.label.empty() && !contains(window.label, "\"")) {
    text += fmt::format("window_filter_module evt_type_label 1 \"{}\"\n", printable(window.label));
  }
  if (window.values != ViewWindow::Values::metric) return text;
  return text + fmt::format(R"(window_color_mode window_in_null_gradient_mode
window_compose_functions {{ 1, {{ {{compose_thread, Div}} }} }}
window_semantic_module compose_thread Div {{ 1, {{ 1 {:.1f} }} }}
)",
                            ear_scale);
}

std::string format_view(const std::vector<ViewWindow>& windows) {
  std::string text = fmt::format(
      "#ParaverCFG\nConfigFile.Version: 3.4\nConfigFile.NumWindows: {}\n", windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) text += format_window(windows[i], i + 1);
  return text;
}

/// A table of the joules of each row in the first window.
std::string energy_table(std::string_view title) {
  return fmt::format(R"(
< NEW ANALYZER2D >
Analyzer2D.Name: {}
Analyzer2D.X: 1320
Analyzer2D.Y: 40
Analyzer2D.Width: 400
Analyzer2D.Height: 400
Analyzer2D.ControlWindow: 1
Analyzer2D.DataWindow: 1
Analyzer2D.Statistic: Integral
Analyzer2D.CalculateAll: True
Analyzer2D.Zoom: Disabled
Analyzer2D.AnalysisLimits: Alltrace
Analyzer2D.ComputeYScale: False
Analyzer2D.Minimum: 0
Analyzer2D.Maximum: 1000000
Analyzer2D.Delta: 1000000
)",
                     title);
}

}  // namespace

void write_views(const std::string& name, std::uint32_t first_type, std::uint32_t task_type,
                 const std::string& task_label, OutputFolder& out) {
  using enum ViewWindow::Values;
  const auto window = [&](std::string_view title, EventKind kind, std::string_view level = "task",
                          ViewWindow::Values values = metric) {
    return ViewWindow{title, first_type + kind.offset, kind.label, level, values};
  };
  const ViewWindow power = window("Node power (W)", event::node_power);
  out.write(name + "-power.cfg",
            format_view({power, window("CPU power (W)", event::cpu_power),
                         window("DRAM power (W)", event::dram_power),
                         window("Basis of the node power", event::basis, "task", names_at_end)}) +
                energy_table("Node energy (J)"));
  out.write(name + "-gpus.cfg",
            format_view({window("GPU power (W)", event::gpu_power, "thread"),
                         window("GPU utilisation (%)", event::gpu_utilisation, "thread"),
                         window("GPU clock (kHz)", event::gpu_frequency, "thread")}) +
                energy_table("GPU energy (J)"));
  out.write(name + "-tasks.cfg",
            format_view({power,
                         window("I/O (MB/s)", event::io),
                         {"Tasks", task_type, task_label, "thread", names_at_begin}}));
}

}  // namespace jobwatt::formats::paraver
