// Package sim is a simulated inference server. Its timing follows from a [Config], and it records when it really
// wrote each chunk, as a [Truth] against which a client's figures can be checked. So that it can be a judge, it shares
// no code with the client.
//
// An endpoint reads a request into a job, which has a sequence for each prompt, and chooses the dialect of the reply.
// The engine gives each sequence a slot and says when its tokens are due. The reply then renders them in the dialect
// and writes them. An imitation holds the routes and habits of one real server, such as vLLM.
//
// A job runs in the goroutine that net/http gave its request, and a batch adds one for each sequence. There is no
// scheduler goroutine, so a client that does not read holds up nobody else. Writing a chunk allocates nothing.
package sim
