#pragma once

#include <cairo.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "formats/pictures/pictures.hpp"

namespace jobwatt::formats {

struct Paint {
  std::uint32_t rgb = 0;
  double opacity = 1;
};

namespace palette {
inline constexpr Paint text{0x1b2430};
inline constexpr Paint muted{0x5d6877};
inline constexpr Paint grid{0xe4e8ee};
/// For the `index`th line or kind of bar.
Paint hue(std::size_t index);
}  // namespace palette

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

enum class Align { left, centre, right };

struct TextStyle {
  double size = 12;
  Paint paint = palette::muted;
  Align align = Align::left;
  bool bold = false;
};

/// A white surface to draw on, with y running down.
class Canvas {
 public:
  Canvas(PictureFormat format, double width, double height);
  ~Canvas();
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;

  /// All as one shape, so that boxes thinner than a pixel leave no seams.
  void fill_boxes(std::span<const Box> boxes, Paint paint);
  void fill_outline(std::span<const Point> points, Paint paint);
  void stroke(std::span<const Point> points, Paint paint, double width);
  /// `at` is halfway up the capitals. Text wider than `room` loses its middle. Returns its width.
  double write(Point at, std::string_view text, const TextStyle& style, double room);
  double width_of(std::string_view text, const TextStyle& style);

  /// The bytes of the file. Throws Error.
  std::string finish();

 private:
  PictureFormat format_;
  std::string file_;
  cairo_surface_t* surface_ = nullptr;
  cairo_t* cairo_ = nullptr;
};

}  // namespace jobwatt::formats
