#include "formats/paraver/record_sorter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <tuple>

#include "base/error.hpp"

namespace jobwatt::formats::paraver {

void ScratchFile::append(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() >= 1U << 20) store();
}

void ScratchFile::store() {
  if (!file_) {
    std::string name = folder_ / ".jobwatt-XXXXXX";
    file_ = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
    if (!file_) throw Error(cannot("make a temporary file in", folder_));
    ::unlink(name.c_str());
  }
  if (write_all(file_.get(), pending_) < pending_.size()) {
    throw Error(cannot("write a temporary file in", folder_) + "; --out can name another folder");
  }
  stored_ += pending_.size();
  pending_.clear();
}

void ScratchFile::read(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty() && offset < stored_) {
    const ssize_t count =
        ::pread(file_.get(), into.data(), std::min<std::uint64_t>(into.size(), stored_ - offset),
                static_cast<off_t>(offset));
    if (count <= 0)
      throw Error(cannot("read a temporary file in", folder_, count < 0 ? errno : EIO));
    offset += count;
    into = into.subspan(count);
  }
  if (!into.empty()) pending_.copy(into.data(), into.size(), offset - stored_);
}

void RecordSorter::add(Key key, std::string_view bytes) {
  if (entries_.empty()) {
    // Reserved pages cost nothing until they are used, whereas growing would hold two copies.
    text_.reserve(memory_);
    entries_.reserve(memory_ / sizeof(Entry));
  }
  // Each has a limit of its own, since the pages that either has used stay in use.
  if (text_.size() + bytes.size() > memory_ * 2 / 3 ||
      entries_.size() * sizeof(Entry) > memory_ / 3) {
    spill();
  }
  entries_.push_back({key.first, key.second, static_cast<std::uint32_t>(text_.size()),
                      static_cast<std::uint32_t>(bytes.size())});
  text_ += bytes;
}

void RecordSorter::sort_entries() {
  const auto before = [](const Entry& left, const Entry& right) {
    return std::tie(left.first_key, left.second_key, left.offset) <
           std::tie(right.first_key, right.second_key, right.offset);
  };
  if (!std::ranges::is_sorted(entries_, before)) std::ranges::sort(entries_, before);
}

void RecordSorter::spill() {
  sort_entries();
  Batch& batch = batches_.emplace_back(Batch{.at = scratch_.size()});
  for (const Entry& entry : entries_) {
    scratch_.append({reinterpret_cast<const char*>(&entry), sizeof entry});
    scratch_.append({&text_[entry.offset], entry.size});
  }
  batch.end = scratch_.size();
  entries_.clear();
  text_.clear();
}

std::string_view RecordSorter::take(Batch& batch, std::size_t size) {
  if (batch.buffer.size() - batch.used < size) {
    batch.buffer.erase(0, std::exchange(batch.used, 0));
    const std::size_t held = batch.buffer.size();
    const std::size_t share = std::min<std::size_t>(memory_ / 4 / batches_.size(), 1U << 18);
    const std::size_t more = std::min<std::uint64_t>(std::max(share, size), batch.end - batch.at);
    batch.buffer.resize(held + more);
    scratch_.read(batch.at, {&batch.buffer[held], more});
    batch.at += more;
  }
  return {&batch.buffer[std::exchange(batch.used, batch.used + size)], size};
}

bool RecordSorter::advance(Batch& batch) {
  if (batch.at == batch.end && batch.used == batch.buffer.size()) return false;
  Entry entry;
  std::memcpy(&entry, take(batch, sizeof entry).data(), sizeof entry);
  batch.first = {{entry.first_key, entry.second_key}, take(batch, entry.size)};
  return true;
}

void RecordSorter::start_reading() {
  reading_ = true;
  if (batches_.empty()) {
    sort_entries();
    return;
  }
  spill();
  text_.shrink_to_fit();
  entries_.shrink_to_fit();
  for (std::size_t i = 1; i < batches_.size(); ++i) {
    if (advance(batches_[i])) heap_.emplace_back(batches_[i].first.key, i);
  }
  std::ranges::make_heap(heap_, std::greater());
}

const RecordSorter::Record* RecordSorter::next() {
  if (!reading_) start_reading();
  if (batches_.empty()) {
    if (next_entry_ == entries_.size()) return nullptr;
    const Entry& entry = entries_[next_entry_++];
    current_ = {{entry.first_key, entry.second_key}, {&text_[entry.offset], entry.size}};
    return &current_;
  }
  if (Batch& batch = batches_[last_batch_]; advance(batch)) {
    const std::pair place(batch.first.key, last_batch_);
    if (heap_.empty() || place < heap_.front()) return &batch.first;
    heap_.push_back(place);
    std::ranges::push_heap(heap_, std::greater());
  }
  if (heap_.empty()) return nullptr;
  std::ranges::pop_heap(heap_, std::greater());
  last_batch_ = heap_.back().second;
  heap_.pop_back();
  return &batches_[last_batch_].first;
}

}  // namespace jobwatt::formats::paraver
