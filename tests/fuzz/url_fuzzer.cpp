#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "fuzz/url_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string broken = fuzz::broken_url_property({data, data + size});
    if (!broken.empty()) throw std::logic_error{"this no longer holds: " + broken};
    return 0;
}
