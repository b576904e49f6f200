#include <algorithm>

#include "base/git_commit.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "run/tune/grid.hpp"
#include "support/scratch_folder.hpp"
#include "views/list/output.hpp"

namespace jobwatt::fuzz {

/// Its lines are git's HEAD, a list of tags, a --where, a --vary, and git's packed branches.
void tags_and_knobs(std::string_view input) {
  const ScratchFolder checkout;
  fs::create_directory(checkout.path() / ".git");
  replace_file(checkout.path() / ".git/packed-refs", input);
  replace_file(checkout.path() / ".git/HEAD", take_line(input));
  require(git_commit(checkout.path()).find_first_not_of("0123456789abcdef") == std::string::npos,
          "a commit is a hash");

  views::list::Row row{.run = {.folders = {"run"}, .ids = {"run"}}};
  add_tag_lines(row.run.tags, tag_lines_of_list(take_line(input)));
  Tags again;
  add_tag_lines(again, join(tag_assignments(row.run.tags), "\n"));
  require(again == row.run.tags, "tags keep their spelling");

  const auto condition = views::list::Condition::parse(take_line(input));
  for (const std::string& by : {std::string(), condition.column}) {
    const views::list::Listing listing({row, row},
                                       {.where = {condition}, .sort = condition.column, .by = by});
    const std::size_t rows = list_table(listing).rows.size();
    require(std::ranges::count(list_csv(listing), '\n') == static_cast<std::ptrdiff_t>(rows) + 1,
            "CSV has a line for each row");
    require(Json::parse(list_records(listing)).size() == rows, "JSON has a record for each row");
  }

  const run::tune::Grid grid({run::tune::Knob::parse(take_line(input))});
  const std::string name = grid.knobs().front().name;
  const std::vector<std::string> command =
      grid.command_for(grid.size() - 1, {'{' + name + '}', std::string(input)});
  require(command.front() == grid.knobs().front().values.back(), "a value takes its name's place");
}

}  // namespace jobwatt::fuzz
