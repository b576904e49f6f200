#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobwatt {

/// The selectors in a text such as "dgemm:GEMM:kflops;*:*:flops". Throws UsageError with what
/// was expected.
std::vector<std::string> parse_counter_selectors(std::string_view text);

/// Whether a name is "namespace:function:property", with no part empty.
bool is_counter_name(std::string_view name);

/// A name of any other form is selected only by "*:*:*".
bool selects_counter(std::string_view selector, std::string_view name);

}  // namespace jobwatt
