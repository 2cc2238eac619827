#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <type_traits>

namespace support {

/// A value-initialised T in memory that forked children share. Make its members atomics.
template <class T>
class Shared {
    static_assert(std::is_trivially_destructible_v<T>, "memory that T owns would not be shared");

public:
    Shared() {
        void* memory = ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            throw std::system_error{errno, std::generic_category(), "mmap"};
        }
        value_.reset(std::construct_at(static_cast<T*>(memory)));
    }

    T& operator*() const { return *value_; }
    T* operator->() const { return value_.get(); }

private:
    struct Unmap {
        void operator()(T* value) const { ::munmap(value, sizeof(T)); }
    };

    std::unique_ptr<T, Unmap> value_;
};

}  // namespace support
