
#include "formats/pictures/pictures.hpp"

namespace jobwatt::formats {
namespace {

void export_pictures(const ExportRequest& request, PictureFormat format,
                     const std::string& ending) {
  const analysis::RunSummary& run = request.run;
  request.out.write("average_power" + ending, draw_average_power(run, format));
  request.out.write("accumulated_energy" + ending, draw_accumulated_energy(run, format));
  request.out.write("power_over_time" + ending, draw_power_over_time(run, format, request.step));
}

}  // namespace

void export_png(const ExportRequest& request) {
  export_pictures(request, PictureFormat::png, ".png");
}

void export_svg(const ExportRequest& request) {
  export_pictures(request, PictureFormat::svg, ".svg");
}

}  // namespace jobwatt::formats
