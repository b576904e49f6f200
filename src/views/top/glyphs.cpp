#include "views/top/glyphs.hpp"

#include <algorithm>
#include <cmath>
#include <cwchar>

namespace jobwatt::views::top {
namespace {

bool has_blocks() { return ::wcwidth(L'█') == 1; }

}  // namespace

std::wstring widen(std::string_view text) {
  std::wstring wide;
  while (!text.empty()) {
    // Where the terminal lacks the prefix, "?J" would hide a factor of a million.
    if (constexpr std::string_view micro = "µ"; MB_CUR_MAX == 1 && text.starts_with(micro)) {
      wide += L'u';
      text.remove_prefix(micro.size());
      continue;
    }
    wchar_t letter = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the state is our own
    const std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const bool is_letter = length > 0 && length <= text.size();
    wide += is_letter && ::wcwidth(letter) >= 0 ? letter : L'?';
    text.remove_prefix(is_letter ? length : 1);
  }
  return wide;
}

std::size_t width_of(std::wstring_view text) {
  return std::max(::wcswidth(text.data(), text.size()), 0);
}

std::wstring fit(std::wstring text, std::size_t width, bool to_the_right) {
  if (width == 0) return {};
  if (width_of(text) > width) {
    while (width_of(text) >= width) text.pop_back();
    text += has_blocks() ? L'…' : L'+';
  }
  return text.insert(to_the_right ? 0 : text.size(), width - width_of(text), L' ');
}

double peak_of(const History& history) {
  double peak = 0;
  for (const auto& value : history) peak = std::max(peak, value.value_or(0));
  return peak;
}

std::vector<std::wstring> sparkline(const History& history, double peak, std::size_t width,
                                    std::size_t height) {
  const std::wstring_view bars = has_blocks() ? L" ▁▂▃▄▅▆▇█" : L" _.-:=+*#";
  constexpr long steps = 8;
  std::vector<std::wstring> lines(height, std::wstring(width, L' '));
  const std::size_t count = std::min(width, history.size());
  for (std::size_t i = 0; i < count; ++i) {
    const auto& value = history[history.size() - count + i];
    if (!value) continue;
    // Zero has the lowest bar, so that it differs from a gap.
    const double part = peak > 0 ? std::clamp(*value / peak, 0.0, 1.0) : 0;
    long level = 1 + std::lround(part * (static_cast<double>(height) * steps - 1));
    for (auto line = lines.rbegin(); line != lines.rend(); ++line, level -= steps) {
      (*line)[i] = bars[std::clamp(level, 0L, steps)];
    }
  }
  return lines;
}

}  // namespace jobwatt::views::top
