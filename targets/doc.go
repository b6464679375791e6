// Package targets knows how to recognise an inference server, what to send it, and what its replies mean. It opens no
// connection and starts no goroutine: the caller hands it a [Fetch], and sends the measured requests itself.
//
//  1. [Open] lists the models at an [Address], chooses one, and recognises the server's family, such as vLLM. The
//     family says which fields the server takes and where its tokenizer, cache and profiler are (families.go).
//  2. [Target.Try] finds the route and the optional fields that work, by small trial requests (trial.go).
//  3. [Target.Request] encodes an [Ask] in a [Dialect], which is one API, such as OpenAI's chat. The user's own
//     options go over ours (options.go).
//  4. A [Reply] is fed the bytes of the response. It cuts them into events (framing.go), has the dialect decode each,
//     and collects a [Sequence] for each prompt. A chunk is an event that carries output, and allocates nothing.
//  5. A [Watch] reads the server's own metrics before, during and after a round.
//
// Many goroutines may call Request at once. A Reply or a Watch belongs to one goroutine at a time.
//
// To add an API, write a dialect_*.go file and name its type in [Dialects].
package targets
