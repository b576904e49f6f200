#pragma once

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "markers/shm/layout.hpp"

namespace jobwatt::markers {

/// A process's private copy of a name. Its characters follow it.
struct Name {
  std::uint16_t length;
  std::uint16_t type;

  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), length}; }

  /// Threads may race here, since they all write the same bytes.
  void publish(SharedName& shared) const {
    if (shared.length.get() != 0) return;
    for (std::size_t i = 0; i < length; ++i) {
      __atomic_store_n(&shared.text[i], text()[i], __ATOMIC_RELAXED);
    }
    shared.type.set(type);
    shared.length.set(length);
  }
};

/// Numbers names without a lock, so that a fork or a stopped thread cannot leave one held.
template <std::uint32_t Limit>
class NameTable {
 public:
  /// Takes a name that is not empty, and cuts a long one. 0 if there is no room for it.
  std::uint32_t intern(std::string_view text, std::uint16_t type) {
    text = shortened(text);
    std::uint32_t place = hash(text);
    for (std::uint32_t tried = 0; tried < places; ++tried) {
      place = (place + 1) % places;
      Name* name = names_[place].load(std::memory_order_acquire);
      if (name == nullptr) name = insert(place, text, type);
      if (name == nullptr) return 0;
      if (name->text() == text) return place + 1;
    }
    return 0;
  }

  /// Null for a number that was never given out.
  const Name* find(std::uint32_t id) const {
    return id - 1 < places ? names_[id - 1].load(std::memory_order_acquire) : nullptr;
  }

  /// Only when no other thread uses the table.
  void clear() {
    for (auto& name : names_) std::free(name.exchange(nullptr));
    count_ = 0;
  }

 private:
  static constexpr std::uint32_t places = id_bound(Limit) - 1;

  /// Not in the middle of a UTF-8 character.
  static std::string_view shortened(std::string_view text) {
    if (text.size() <= max_name_bytes) return text;
    std::size_t length = max_name_bytes;
    while (length > max_name_bytes - 3 && (text[length] & 0xc0) == 0x80) --length;
    text.remove_suffix(text.size() - length);
    return text;
  }

  /// FNV-1a: this code may call nothing but libc.
  static std::uint32_t hash(std::string_view text) {
    std::uint32_t value = 2166136261U;
    for (const char c : text) value = (value ^ static_cast<unsigned char>(c)) * 16777619U;
    return value >> 8;
  }

  /// Returns whichever name ends up in the place.
  Name* insert(std::uint32_t place, std::string_view text, std::uint16_t type) {
    if (count_.load() >= Limit) return names_[place].load();
    auto* fresh = static_cast<Name*>(std::malloc(sizeof(Name) + text.size()));
    if (fresh == nullptr) return nullptr;
    *fresh = {static_cast<std::uint16_t>(text.size()), type};
    std::memcpy(fresh + 1, text.data(), text.size());
    Name* existing = nullptr;
    if (!names_[place].compare_exchange_strong(existing, fresh)) {
      std::free(fresh);
      return existing;
    }
    ++count_;
    return fresh;
  }

  std::array<std::atomic<Name*>, places> names_{};
  std::atomic<std::uint32_t> count_{};
};

struct NameTables {
  NameTable<max_regions> regions;
  NameTable<max_counters> counters;
};

}  // namespace jobwatt::markers
