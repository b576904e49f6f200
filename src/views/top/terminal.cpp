#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

#include "base/environment.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "views/top/glyphs.hpp"
#include "views/top/screen.hpp"
#include "views/top/top.hpp"

// Its macros have names such as move and erase.
#define NCURSES_NOMACROS
#include <curses.h>

namespace jobwatt::views::top {
namespace {

constexpr int key_wait_ms = 100;
constexpr int escape_key = 27;
enum ColourPair : short { chart_colours = 1, problem_colours };

const std::map<int, KeyAction>& key_actions() {
  using enum KeyAction;
  static const std::map<int, KeyAction> actions{{KEY_UP, up},
                                                {'k', up},
                                                {KEY_DOWN, down},
                                                {'j', down},
                                                {KEY_PPAGE, page_up},
                                                {KEY_NPAGE, page_down},
                                                {KEY_HOME, first},
                                                {KEY_END, last},
                                                {'\n', enter},
                                                {KEY_ENTER, enter},
                                                {KEY_RIGHT, enter},
                                                {escape_key, back},
                                                {KEY_LEFT, back},
                                                {KEY_BACKSPACE, back},
                                                {'\t', next_tab},
                                                {KEY_BTAB, previous_tab},
                                                {'s', next_column},
                                                {'>', next_column},
                                                {'<', previous_column},
                                                {'r', reverse},
                                                {'c', next_counter},
                                                {'?', help},
                                                {'h', help}};
  return actions;
}

/// A bundled ncurses brings descriptions of terminals, since it cannot read the machine's.
void use_bundled_terminfo() {
  const fs::path folder = data_folder() / "terminfo";
  if (std::error_code ignored; !fs::exists(folder, ignored)) return;
  ::setenv("TERMINFO_DIRS", folder.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

/// The terminal is as it was once this is gone; ncurses sees to that after INT and TERM too.
class Terminal {
 public:
  Terminal() {
    const Environment environment = Environment::current();
    use_bundled_terminfo();
    if (!newterm(nullptr, stdout, stdin)) {
      throw Error(
          fmt::format(R"(this machine does not know the terminal "{}"; try TERM=xterm, or --once)",
                      printable(environment.text("TERM"))));
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(50);
    wtimeout(stdscr, key_wait_ms);
    has_colours_ = has_colors() && environment.text("NO_COLOR").empty() && start_color() == OK &&
                   use_default_colors() == OK;
    init_pair(chart_colours, COLOR_CYAN, -1);
    init_pair(problem_colours, COLOR_RED, -1);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { endwin(); }

  void draw(const Screen& screen) const {
    werase(stdscr);
    for (std::size_t row = 0; row < std::min(screen.lines.size(), screen.height); ++row) {
      wmove(stdscr, static_cast<int>(row), 0);
      std::size_t room = screen.width;
      for (Piece piece : screen.lines[row]) {
        while (width_of(piece.text) > room) piece.text.pop_back();
        room -= width_of(piece.text);
        wattrset(stdscr, static_cast<int>(attributes_of(piece.style)));
        waddwstr(stdscr, piece.text.c_str());
      }
    }
    wrefresh(stdscr);
  }

 private:
  attr_t attributes_of(Style style) const {
    const auto coloured = [&](ColourPair pair) {
      return has_colours_ ? static_cast<attr_t>(COLOR_PAIR(pair)) : A_NORMAL;
    };
    switch (style) {
      case Style::strong:
        return A_BOLD;
      case Style::faint:
        return A_DIM;
      case Style::chosen:
        return A_REVERSE;
      case Style::heading:
        return A_UNDERLINE;
      case Style::chart:
        return coloured(chart_colours);
      case Style::problem:
        return A_BOLD | coloured(problem_colours);
      default:
        return A_NORMAL;
    }
  }

  bool has_colours_ = false;
};

/// Waits a moment for the table that a key has asked for, so that the next key acts on it.
void await_sheet(Browser& browser, Feed& feed) {
  if (browser.has_sheet() || !browser.state().problem.empty() || feed.delay() > 1s) return;
  feed.set_request({browser.place(), {{power_trend({}), getmaxx(stdscr)}}});
  for (const Deadline deadline = after(1s); !browser.has_sheet() && !passed(deadline);) {
    if (auto state = feed.take(50ms)) browser.take(std::move(*state));
  }
}

}  // namespace

bool has_terminal() {
  const std::string kind = Environment::current().text("TERM");
  return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && !kind.empty() &&
         kind != "dumb";
}

void show_in_terminal(std::unique_ptr<live::RunSource> source, Nanos period) {
  // A wrong token or URL ends the command with a message, before the screen is taken over.
  source->run();
  std::setlocale(LC_CTYPE, "");  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  const Terminal terminal;
  Feed feed(std::move(source), period);
  Browser browser;
  Deadline next_drawing = after(0s);
  // The check ends the loop when the terminal has hung up and the signal for that is ignored.
  for (int key = KEY_RESIZE; key != 'q' && ::isatty(STDIN_FILENO) == 1; key = wgetch(stdscr)) {
    if (const auto action = key_actions().find(key); action != key_actions().end())
      browser.act(action->second);
    if (key >= '1' && key <= '9') browser.choose_tab(key - '1');
    if (key != ERR) await_sheet(browser, feed);
    auto state = feed.take(0s);
    if (key == ERR && !state && !passed(next_drawing)) continue;
    if (state) browser.take(std::move(*state));
    const Screen screen = compose_screen(browser, feed.delay(), getmaxx(stdscr), getmaxy(stdscr));
    terminal.draw(screen);
    feed.set_request(screen.request);
    next_drawing = after(1s);
  }
}

}  // namespace jobwatt::views::top
