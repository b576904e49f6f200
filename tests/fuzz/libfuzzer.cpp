// What libFuzzer calls. It passes over arguments with two dashes, so --target=NAME is ours.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <span>

#include "base/error.hpp"
#include "fuzz/target.hpp"

namespace {

jobwatt::fuzz::Target chosen_target;

/// Most of our inputs are text, in which changing bytes seldom makes a number like these.
constexpr std::array awkward_numbers{"0",
                                     "-1",
                                     "1e-300",
                                     "1e308",
                                     "-1e308",
                                     "1e18",
                                     "nan",
                                     "999999",
                                     "2147483647",
                                     "-2147483648",
                                     "4294967295",
                                     "999999999999999999",
                                     "4000000000000000000",
                                     "9223372036854775807",
                                     "-9223372036854775807"};

}  // namespace

extern "C" {

[[gnu::weak]] std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const auto& [name, target] : jobwatt::fuzz::targets()) {
      if (argument == "--target=" + std::string(name)) chosen_target = target;
    }
  }
  if (chosen_target) return 0;
  jobwatt::print_message("name a folder of tests/fuzz/inputs, as in --target=recording");
  std::_Exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  jobwatt::fuzz::accepts(chosen_target, {data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, size);
  const std::size_t digit = text.find_first_of("0123456789", random() % (size + 1));
  if (digit == std::string::npos || random() % 3 != 0) return LLVMFuzzerMutate(data, size, room);
  const std::size_t begin = text.find_last_not_of("0123456789.", digit) + 1;
  text.replace(begin, text.find_first_not_of("0123456789.", digit) - begin,
               awkward_numbers.at(random() % awkward_numbers.size()));
  return text.copy(data, room);
}
}
