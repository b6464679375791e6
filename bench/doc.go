// Package bench runs experiments on inference servers: a [Sweep], an [AB] comparison, a [Search] or a [Check].
//
// An experiment names its servers by a [Subject] each, and most describe their work by a [Plan]. Every field has a
// default. A [Lab] runs the experiment and returns its runs, which package verdict compares and package report shows.
// The zero Lab keeps them in memory.
//
// An error means that the experiment could not be carried out. How the server did is in the run: failed requests in
// its rounds (see [Unserved]), and failed checks and limits in its Checks.
//
// Inside, each subject has three parts, none of which embeds another:
//
//   - A server is the subject as it runs. It is launched, recognised and probed with unmeasured requests.
//   - A workload turns the cells of the plan into prompts. It sees the server only as a servedModel.
//   - A measurer sends the workload to the server through package attack, one round at a time, and records the rounds.
//
// Sweep, AB and Search decide only which round comes next. They know a measurer and a clock as interfaces,
// so their tests need no server and take no time.
//
// An experiment runs on the caller's goroutine. During a round, package attack calls the workload and the recorder
// from goroutines of its own, and two more sample the server's gauges and the running figures. In time slices, each
// side's round has a goroutine too. All have ended when the round has.
package bench
