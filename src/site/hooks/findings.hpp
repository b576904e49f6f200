#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/text.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// What "jobwatt site check" has to say, a line for each thing.
class Findings {
 public:
  void ok(std::string_view subject, std::string_view text) { add("ok", subject, text); }
  /// It works, but something is lost.
  void warn(std::string_view subject, std::string_view text) { add("warning", subject, text); }
  void fail(std::string_view subject, std::string_view text) {
    has_failed_ = true;
    add("FAILED", subject, text);
  }
  /// What `check` throws is a failure.
  void examine(std::string_view subject, const std::function<void()>& check) try {
    check();
  } catch (const std::exception& error) {
    fail(subject, error.what());
  }

  const std::string& text() const { return text_; }
  bool has_failed() const { return has_failed_; }

 private:
  void add(std::string_view verdict, std::string_view subject, std::string_view text) {
    text_ += fmt::format("{:<8} {:<17} {}\n", verdict, subject, printable(text));
  }

  std::string text_;
  bool has_failed_ = false;
};

/// Whether slurm.conf and plugstack.conf call us as they should.
void check_slurm(const Site& site, Findings& findings);
/// Whether the scheduler does run `finish`. For the gather user, on the controller.
void check_finish(const Site& site, Findings& findings);

}  // namespace jobwatt::site
