-- Posts one body again and again, checks every reply, and prints the result as a line of JSON.

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.body = assert(io.open(args[1], "rb")):read("*a")
  end_marker = args[2]
  bad_replies = 0
end

function response(status, _, body)
  if status < 200 or status > 299 or not body:find(end_marker, 1, true) then
    if bad_replies == 0 then io.stderr:write(status, " ", body:sub(1, 500), "\n") end
    bad_replies = bad_replies + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failures = failures + thread:get("bad_replies")
  end
  print(string.format('{"calls":%d,"failures":%d,"seconds":%f,"p50Ms":%f,"p99Ms":%f}',
    summary.requests, failures, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
