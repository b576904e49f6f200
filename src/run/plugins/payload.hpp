#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::run {

/// RUR's "json-list" is no JSON but a Python list, in which keys and values alternate.
enum class PayloadForm { list, dict };

/// The keys and values of one record. Its consumers match on the order, and on the one space after
/// each comma and colon; one of them evaluates it as Python, so no text in it needs an escape.
class Payload {
 public:
  explicit Payload(PayloadForm form) : form_(form) {}

  bool is_dict() const { return form_ == PayloadForm::dict; }

  void add(std::string_view key, std::int64_t number);
  void add_rounded(std::string_view key, double number);
  void add_text(std::string_view key, std::string_view text);
  void add(std::string_view key, const std::vector<std::string>& texts);
  void add(std::string_view key, const Payload& inner);
  /// Adds it with the value 1, if it holds.
  void flag(std::string_view key, bool holds);

  std::string text() const;

 private:
  std::string quoted(std::string_view text) const;
  void add_formatted(std::string_view key, const std::string& value);

  PayloadForm form_;
  std::vector<std::string> entries_;
};

// The records of the built-in plugins. RUR's own keys come first and in its order; what it has no
// key for follows as whole numbers, the only values that all its consumers accept.
Payload energy_payload(const analysis::RunSummary& run, PayloadForm form);
Payload taskstats_payload(const analysis::RunSummary& run, PayloadForm form, bool extended);
Payload gpustat_payload(const analysis::RunSummary& run, PayloadForm form);
Payload nodeuse_payload(const analysis::RunSummary& run, PayloadForm form);
/// Nothing if the node's recording has no end.
std::optional<Payload> memory_payload(const analysis::NodeSummary& node, PayloadForm form,
                                      bool by_zone);

}  // namespace jobwatt::run
