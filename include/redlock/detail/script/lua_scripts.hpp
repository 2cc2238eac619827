// Everything that runs on the server. A script answers with a number above zero if it did what was asked.
#pragma once

#include <redlock/detail/script/lua_library.hpp>
#include <redlock/detail/script/lua_shortcuts.hpp>
#include <redlock/detail/script/script.hpp>
#include <string_view>

namespace redlock::detail::lua {

/// Answers of the two acquiring scripts. Below `busy`, the caller has a place in the queue, and should look
/// again after as many milliseconds as the answer is below zero.
inline constexpr long long place_gone = 0;
inline constexpr long long busy = -1;

/// Answers of the releasing scripts.
inline constexpr long long handed_over = 2;
inline constexpr long long left_queue = -1;

/// Takes a fair lock, or a place in its queue. `step` is 'try', 'join' or 'refresh'.
inline constinit Script acquire{{quick_acquire, holders, admission, queue, R"lua(
local ttl, access, step, publish, channel = ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]
local GRANTED, PLACE_GONE, BUSY = 1, 0, -1
local LONGEST_PAUSE, FOREIGN_POLL, QUEUE_SLACK = 800, 25, 10

local refusal = objection(access)
if refusal then
  return refusal
end

local place_gone = queue and step == 'refresh' and not read_place(caller)
local others_first = queue and serve_queue()
if holds(caller) then
  prolong(caller, ttl)
  return GRANTED
elseif place_gone then
  return PLACE_GONE
elseif not others_first and admits(access) then
  take(caller, access, ttl)
  return GRANTED
elseif not queue or step == 'try' then
  return BUSY
end

local queue_life = redis.call('PTTL', places)
redis.call('HSET', places, caller, text(now() + ttl) .. ' ' .. access .. ' ' .. publish .. ' ' .. channel)
redis.call('ZADD', queue, 'NX', text(microseconds), caller)
if queue_life < tonumber(ttl) or step == 'refresh' then
  -- A little longer than this place needs, so that the next arrivals have nothing to do.
  local life = text(math.max(queue_life, ttl + QUEUE_SLACK))
  redis.call('PEXPIRE', places, life)
  redis.call('PEXPIRE', queue, life)
end

-- Expiry and other libraries announce nothing, so the first waiter watches for them.
local pause = LONGEST_PAUSE
if owner then
  pause = string.sub(owner, 1, 4) == 'rlq:' and redis.call('PTTL', lock) or FOREIGN_POLL
elseif sharers > 0 then
  pause = redis.call('ZRANGE', lock, '1', '1', 'WITHSCORES')[2] - now()
end
if pause < 0 or pause >= LONGEST_PAUSE or first_waiter().token ~= caller then
  pause = LONGEST_PAUSE
end
return BUSY - 1 - pause
)lua"}};

/// Takes a lock that has no queue. `step` is 'try', or 'poll' if the caller will come back. A polling writer
/// that meets sharers sets KEYS[2], which keeps new ones out so that they cannot starve it.
inline constinit Script acquire_unfairly{{unread, holders, admission, R"lua(
local wanted, caller, ttl, access, step = KEYS[2], ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local GRANTED, BUSY = 1, -1
local WANTED_TTL = '200'

local refusal = objection(access)
if refusal then
  return refusal
elseif holds(caller) then
  prolong(caller, ttl)
  return GRANTED
elseif not admits(access) then
  if wanted and access == 'alone' and sharers > 0 and step == 'poll' then
    redis.call('SET', wanted, '1', 'PX', WANTED_TTL)
  end
  return BUSY
elseif wanted and access ~= 'alone' and redis.call('EXISTS', wanted) == 1 then
  return BUSY
end

take(caller, access, ttl)
if wanted and access == 'alone' then
  redis.call('DEL', wanted)
end
return GRANTED
)lua"}};

inline constinit Script renew{{unread, holders, R"lua(
local caller, ttl = ARGV[1], ARGV[2]
if not holds(caller) then
  return 0
end
prolong(caller, ttl)
return 1
)lua"}};

/// Gives up whatever the token has, be it the lock or a place, and serves the queue.
inline constexpr std::string_view give_up = R"lua(
local RELEASED, HANDED_OVER, NOTHING, LEFT_QUEUE = 1, 2, 0, -1

local held = owner == caller or (sharers > 0 and redis.call('ZREM', lock, caller) == 1)
local left_queue = queue and remove_place(caller) -- A holder has one if it won while the slot migrated.
if held and owner then
  owner = false
elseif held then
  sharers = sharers - 1
end

local contended = queue and serve_queue()
if held and not owner and sharers == 0 then
  redis.call('DEL', lock)
end

if held then
  return contended and HANDED_OVER or RELEASED
end
return left_queue and LEFT_QUEUE or NOTHING
)lua";

inline constinit Script release{{quick_release, holders, admission, queue, give_up}};
inline constinit Script release_share{{quick_release_share, holders, admission, queue, give_up}};

/// Mints a fence of at least ARGV[3] in the counter KEYS[2]. The counter lasts until the clock has passed it.
inline constinit Script fence{{unread, holders, R"lua(
local counter, caller, ttl, floor = KEYS[2], ARGV[1], ARGV[2], ARGV[3]
if not holds(caller) then
  return 0
end
local millisecond = now()
local fence = math.max((redis.call('GET', counter) or 0) + 1, microseconds, tonumber(floor))
redis.call('SET', counter, text(fence), 'PX', text(math.floor(fence / 1000) - millisecond + ttl))
return fence
)lua"}};

/// Runs the command in ARGV[2] and onwards, whose key is KEYS[2]. Answers {} if the lock is not held, and
/// otherwise {reply}, followed by the exact digits of an integer too large for Lua's floating point.
inline constinit Script guarded_command{{unread, holders, R"lua(
if not holds(ARGV[1]) then
  return {}
end
local reply = redis.pcall(unpack(ARGV, 2))
if type(reply) == 'number' and math.abs(reply) >= 2 ^ 53 then
  local command = string.upper(ARGV[2])
  if command == 'HINCRBY' then
    return {0, redis.call('HGET', KEYS[2], ARGV[4])}
  elseif string.find(command, '^INCR') or string.find(command, '^DECR') then
    return {0, redis.call('GET', KEYS[2])}
  end
end
return {reply}
)lua"}};

/// Wakes the first live listener of a condition variable, or all of them if ARGV[2] is 'all'.
inline constinit Script notify{{unread, holders, admission, queue, R"lua(
repeat
  local place = first_waiter()
  if place then
    remove_place(place.token)
    announce(place)
  end
until not place or ARGV[2] ~= 'all'
return 1
)lua"}};

/// Answers {holders, token, milliseconds left, live waiters}. Of several sharers it shows the first to
/// expire.
inline constinit Script inspect{{unread, holders, admission, queue, R"lua(
local refusal = objection('alone')
if refusal then
  return refusal
end

local waiters = 0
for _, token in ipairs(queue and redis.call('ZRANGE', queue, '0', '-1') or {}) do
  local place = read_place(token)
  if place and is_alive(place) then
    waiters = waiters + 1
  end
end

if owner then
  return {1, owner, redis.call('PTTL', lock), waiters}
elseif sharers > 0 then
  local first = redis.call('ZRANGE', lock, '1', '1', 'WITHSCORES')
  return {sharers, first[1], first[2] - now(), waiters}
end
return {0, '', -1, waiters}
)lua"}};

}  // namespace redlock::detail::lua
