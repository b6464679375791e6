package targets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var (
	// gaveUp lists the finish reasons by which a server says that it did not complete a reply.
	gaveUp = strings.Fields(`
		abort aborted error failed cancelled canceled timeout timed_out repetition insufficient_system_resource
		content_filter safety recitation blocklist prohibited_content spii malformed_function_call load unload`)
	calledTool = []string{"tool_calls", "tool_call", "tool_use", "function_call"}
	// ordinary lists those of a reply that came to its own end, or to a limit.
	ordinary = slices.Concat(calledTool, strings.Fields(`
		stop stop_sequence stop_token word eos eos_token end end_turn endoftext complete completed finished
		length limit max_tokens max_output_tokens max_length model_length`))
)

func among(reasons []string, reason string) bool {
	return slices.ContainsFunc(reasons, func(known string) bool { return strings.EqualFold(known, reason) })
}

func (r *Reply) finish(seq *Sequence, reason string) {
	seq.Finish = cmp.Or(reason, "stop")
	if among(gaveUp, reason) {
		r.Fail(reported([]byte("finish reason " + reason)))
	}
}

// shortfall says why a sequence whose stream ended properly has failed all the same, if it has.
func (r *Reply) shortfall(seq *Sequence) error {
	// So many tokens can be the first bytes of one character, which servers hold back.
	const partialCharacter = 3
	switch {
	case seq.Finish != "" && !among(ordinary, seq.Finish) && seq.Tokens() < r.maxTokens:
		return reported(fmt.Appendf(nil, "finish reason %s after %d of %d tokens",
			seq.Finish, seq.Tokens(), r.maxTokens))
	case seq.Chunks == 0 && seq.streamedTokens() > partialCharacter && !among(calledTool, seq.Finish):
		return fmt.Errorf("the reply is blank: the server counted %d tokens, but sent no output", seq.Tokens())
	}
	return nil
}
