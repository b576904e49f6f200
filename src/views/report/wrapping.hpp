#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text for people is 80 columns wide wherever it goes, so a job's log reads as a terminal does.

namespace jobwatt::views {

inline constexpr std::size_t page_width = 80;

/// In a terminal's columns, of which an East Asian letter takes two.
std::size_t width_of(std::string_view text);

/// Prose fills its lines. Figures read better if a line ends where a phrase does.
enum class Breaks { between_words, between_phrases };

/// `lead` and `text` as whole lines, with the later ones indented as far as `lead` reaches. A word
/// is never cut, so a long path can still be copied.
std::string wrap(std::string_view lead, std::string_view text,
                 Breaks breaks = Breaks::between_words, std::size_t width = page_width);

/// Rows of a label and a text, which is wrapped beside the labels. An empty row is an empty line.
std::string labelled_lines(const std::vector<std::vector<std::string>>& rows,
                           Breaks breaks = Breaks::between_phrases);

}  // namespace jobwatt::views
