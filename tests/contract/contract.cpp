#include "contract/contract.hpp"

#include <exception>

namespace contract {

LockPtr Subject::make(Factory* factory, const Site& site, redlock::Options options) const {
    options.fair = primitive.fair;
    options.confirm_unlock = primitive.confirm_unlock;
    return factory(site, name, options);
}

LockPtr Subject::locked(const redlock::Options& options) const {
    LockPtr lock = holder(options);
    lock->lock();
    return lock;
}

bool Subject::lets_a_rival_in() const {
    const bool settled = primitive.confirm_unlock && deployment.via != Via::quorum;
    const LockPtr lock = rival();
    return (settled ? lock->try_lock() : lock->try_lock_for(soon)) &&
           lock->unlock_checked() == redlock::Release::released;
}

bool Subject::has_waiters(int count) const {
    if (queues()) return deployment.has_waiters(name, count);
    if (count > 0) return deployment.is_polled(name, soon);
    constexpr Millis several_polls = 150ms;
    return happens_soon([&] { return !deployment.is_polled(name, several_polls); });
}

void Contract::SetUp() {
    deployment().ask({"FLUSHALL"});
    // The handler keeps intended losses off stderr.
    here_ = deployment().connect({.on_event = [](const redlock::Event&) {}});
    there_ = deployment().connect();
}

void Contract::TearDown() {
    here_.reset();
    there_.reset();
    Words left;
    const auto only_counters_are_left = [&] {
        left = deployment().keys();
        std::erase_if(left, [&](const std::string& key) {
            return key.contains(":redlock-fence") && deployment().time_left(key) > 0ms;
        });
        return left.empty();
    };
    EXPECT_TRUE(happens_soon(only_counters_are_left)) << testing::PrintToString(left);
}

std::vector<Subject> Contract::subjects() const {
    std::vector<Subject> all;
    for (const Primitive& primitive : primitives()) {
        if (primitive.is_permit && !via(Via::client)) continue;
        if ((!primitive.on_borrowed || primitive.is_lease()) && via(Via::borrowed_context)) continue;
        all.push_back({primitive, deployment(), std::string{"lock:"} + primitive.name, here(), there()});
    }
    return all;
}

void Contract::for_each_primitive(const std::function<void(const Subject&)>& test) const {
    const std::vector<Subject> all = subjects();
    in_threads(static_cast<int>(all.size()), [&](int index) {
        const Subject& subject = all[static_cast<std::size_t>(index)];
        SCOPED_TRACE(subject.primitive.name);
        try {
            test(subject);
        } catch (const std::exception& error) {
            ADD_FAILURE() << "threw: " << error.what();
        }
    });
}

}  // namespace contract
