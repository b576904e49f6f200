#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// What "jobwatt site check" has to say, a line for each thing.
class Findings {
 public:
  void ok(std::string_view subject, std::string_view text) { add("ok", subject, text); }
  /// It works, but something is lost.
  void warn(std::string_view subject, std::string_view text) { add("warning", subject, text); }
  void fail(std::string_view subject, std::string_view text);
  /// What `check` throws is a failure.
  void examine(std::string_view subject, const std::function<void()>& check);

  const std::string& text() const { return text_; }
  std::size_t failures() const { return failures_; }

 private:
  void add(std::string_view verdict, std::string_view subject, std::string_view text);

  std::string text_;
  std::size_t failures_ = 0;
};

/// Whether slurm.conf and plugstack.conf call us as they should.
void check_slurm(const Site& site, Findings& findings);

}  // namespace jobwatt::site
