// Package attack sends requests to one server and times their streams. It knows no dialect by name.
//
// A [Client] turns a targets.Request into bytes with [Client.Prepare]. [Client.Round] sends those as a [Plan] says,
// and returns a result.Round of counts, sums and histograms. [Client.Ask] and [Client.Fetch] measure nothing.
//
// A round has three kinds of goroutine, and all have ended when it returns:
//
//   - The caller's builds the first requests and opens their connections, and only then starts the clock.
//     It starts the senders: all at once in a closed loop, or one for each arrival of a pacer in an open loop.
//   - The builder calls Plan.Request ahead of need, and queues the requests.
//   - A sender owns a slot, which is a connection and the state of one stream. It times each chunk there without
//     allocating. When the request ends, it takes the scorer's lock to add it up and to call Plan.OnRequest.
//
// Two timers run beside them: each slot's watchdog aborts a request that takes too long, and one heartbeat for the
// whole process notices when it was paused.
package attack
