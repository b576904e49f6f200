#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace jobwatt::run
