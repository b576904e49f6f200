#include "formats/pictures/canvas.hpp"

#include <cairo-svg.h>

#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt::formats {
namespace {

/// Pixels to a unit, which is enough for print and for dense screens.
constexpr double png_density = 2;
constexpr std::size_t longest_drawn_text = 400;

cairo_status_t append_bytes(void* file, const unsigned char* data, unsigned size) {
  static_cast<std::string*>(file)->append(data, data + size);
  return CAIRO_STATUS_SUCCESS;
}

/// Cairo draws nothing more once it has been given bytes that are no UTF-8.
std::string drawable(std::string_view text) { return repaired_utf8(printable(text)); }

/// The first and the last `kept` bytes of UTF-8, less the characters that those would cut.
std::string without_middle(std::string_view text, std::size_t kept) {
  const auto continues = [&](std::size_t at) { return (text[at] & 0xC0) == 0x80; };
  std::size_t end = kept;
  std::size_t begin = text.size() - kept;
  while (end > 0 && continues(end)) --end;
  while (begin < text.size() && continues(begin)) ++begin;
  return fmt::format("{}…{}", text.substr(0, end), text.substr(begin));
}

void set_paint(cairo_t* cairo, Paint paint) {
  const auto channel = [&](unsigned shift) { return (paint.rgb >> shift & 0xFFU) / 255.0; };
  cairo_set_source_rgba(cairo, channel(16), channel(8), channel(0), paint.opacity);
}

void set_path(cairo_t* cairo, std::span<const Point> points) {
  cairo_new_path(cairo);
  for (const Point& point : points) cairo_line_to(cairo, point.x, point.y);
}

/// A package that stands alone brings a font, since a compute node may have none.
void use_bundled_fonts() {
  const fs::path configuration = data_folder() / "fonts/fonts.conf";
  if (std::error_code ignored; !fs::exists(configuration, ignored)) return;
  ::setenv("FONTCONFIG_FILE", configuration.c_str(), 0);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

Paint palette::hue(std::size_t index) {
  static constexpr auto hues =
      std::to_array<std::uint32_t>({0x2a6fdb, 0xe07b18, 0x1a9c6b, 0xcc3d5a, 0x8557d6, 0x0f9bb5,
                                    0xa8850a, 0xd257b0, 0x6d9419, 0x8c6a52});
  return {hues.at(index % hues.size())};
}

Canvas::Canvas(PictureFormat format, double width, double height) : format_(format) {
  use_bundled_fonts();
  if (format == PictureFormat::svg) {
    surface_ = cairo_svg_surface_create_for_stream(append_bytes, &file_, width, height);
  } else {
    const auto pixels = [](double units) { return static_cast<int>(units * png_density); };
    surface_ = cairo_image_surface_create(CAIRO_FORMAT_RGB24, pixels(width), pixels(height));
    cairo_surface_set_device_scale(surface_, png_density, png_density);
  }
  cairo_ = cairo_create(surface_);
  cairo_font_options_t* font = cairo_font_options_create();
  cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF);
  cairo_set_font_options(cairo_, font);
  cairo_font_options_destroy(font);
  cairo_set_line_join(cairo_, CAIRO_LINE_JOIN_ROUND);
  fill_boxes(std::array{Box{0, 0, width, height}}, {0xffffff});
}

Canvas::~Canvas() {
  cairo_destroy(cairo_);
  cairo_surface_destroy(surface_);
}

void Canvas::fill_boxes(std::span<const Box> boxes, Paint paint) {
  cairo_new_path(cairo_);
  for (const Box& box : boxes)
    cairo_rectangle(cairo_, box.left, box.top, box.right - box.left, box.bottom - box.top);
  set_paint(cairo_, paint);
  cairo_fill(cairo_);
}

void Canvas::fill_outline(std::span<const Point> points, Paint paint) {
  set_path(cairo_, points);
  set_paint(cairo_, paint);
  cairo_fill(cairo_);
}

void Canvas::stroke(std::span<const Point> points, Paint paint, double width) {
  set_path(cairo_, points);
  set_paint(cairo_, paint);
  cairo_set_line_width(cairo_, width);
  cairo_stroke(cairo_);
}

double Canvas::width_of(std::string_view text, const TextStyle& style) {
  cairo_select_font_face(cairo_, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(cairo_, style.size);
  cairo_text_extents_t extents{};
  cairo_text_extents(cairo_, drawable(text).c_str(), &extents);
  return extents.x_advance;
}

double Canvas::write(Point at, std::string_view text, const TextStyle& style, double room) {
  const std::string whole = drawable(text);
  std::string shown = whole;
  std::size_t kept = std::min(whole.size(), longest_drawn_text) / 2;
  while (width_of(shown, style) > room && kept > 0) shown = without_middle(whole, --kept);
  const double width = width_of(shown, style);
  if (style.align != Align::left) at.x -= style.align == Align::right ? width : width / 2;
  set_paint(cairo_, style.paint);
  cairo_move_to(cairo_, at.x, at.y + 0.36 * style.size);
  cairo_show_text(cairo_, shown.c_str());
  return width;
}

std::string Canvas::finish() {
  cairo_status_t status = cairo_status(cairo_);
  if (status == CAIRO_STATUS_SUCCESS && format_ == PictureFormat::png)
    status = cairo_surface_write_to_png_stream(surface_, append_bytes, &file_);
  cairo_surface_finish(surface_);
  if (status == CAIRO_STATUS_SUCCESS) status = cairo_surface_status(surface_);
  if (status != CAIRO_STATUS_SUCCESS)
    throw Error(fmt::format("cannot draw a picture: {}", cairo_status_to_string(status)));
  return std::move(file_);
}

}  // namespace jobwatt::formats
