// All of redlock but TLS, which <redlock/tls.hpp> adds. Each header opens with its contract.
#pragma once

#include <redlock/client.hpp>
#include <redlock/condition_variable.hpp>
#include <redlock/connection.hpp>
#include <redlock/error.hpp>
#include <redlock/event.hpp>
#include <redlock/multi_mutex.hpp>
#include <redlock/mutex.hpp>
#include <redlock/options.hpp>
#include <redlock/quorum.hpp>
#include <redlock/recursive_mutex.hpp>
#include <redlock/semaphore.hpp>
#include <redlock/shared_mutex.hpp>
