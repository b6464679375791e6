// Package timeslice lets two servers share this machine's CPUs in slices of a few milliseconds, so that both meet the
// same noise. One is suspended while the other runs, and each is timed by a clock that stands still with it.
//
// A timer, a disk or a GPU does not stop with the process, so a wait for one could pass unseen. Three rules prevent it:
//
//   - [Pair.Alternate] suspends a server only while it computes. A slice never ends in the middle of a wait.
//   - [Process.Examine] refuses a server that holds a device, that mostly waits, or that seems quicker when it
//     is suspended now and then, as one does that keeps to a timetable or reads ahead.
//   - Slices have random lengths, so that none falls in step with the server's work.
//
// A server that spins while it waits seems to compute. [Share.Polling] gives the signs of that, for the verdict.
//
// A server is suspended only inside those two calls, whose goroutines have ended when they return. If this program is
// killed, the guard of package launch resumes the server and ends it. All of this needs Linux's /proc.
package timeslice
