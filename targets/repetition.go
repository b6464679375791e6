package targets

import (
	"bytes"
	"slices"
	"unicode"
)

// An outputTail keeps the end of a sequence's output, to tell whether it has collapsed into a loop.
type outputTail struct {
	// ring holds byte i of the output at i modulo its size.
	ring   [512]byte
	length int
}

func (t *outputTail) add(output []byte) {
	for len(output) > 0 {
		n := copy(t.ring[t.length%len(t.ring):], output)
		t.length, output = t.length+n, output[n:]
	}
}

// last returns up to n of the last bytes of the output, where n is at most the size of the ring.
func (t *outputTail) last(n int) []byte {
	oldest := t.length % len(t.ring)
	inOrder := slices.Concat(t.ring[oldest:], t.ring[:oldest])
	return inOrder[len(inOrder)-min(n, t.length):]
}

// endsInLoop reports that text ends in at least so many repeats of one piece, which fill at least size bytes.
func endsInLoop(text []byte, repeats, size int) bool {
	for period := 1; period*repeats <= len(text); period++ {
		loop := text[len(text)-max(size, period*repeats):]
		if bytes.HasPrefix(loop, loop[period:]) {
			return true
		}
	}
	return false
}

// Bytes is the size of all output: text, reasoning and tool arguments.
func (s *Sequence) Bytes() int { return s.tail.length }

// Collapsed reports whether the output ends in a short loop or in no words, as that of a
// broken model does, and whether it is long enough to tell.
func (s *Sequence) Collapsed() (collapsed, known bool) {
	const (
		shortestOutput        = 8
		window, fewestRepeats = 128, 4
		longerThanPunctuation = 16
		// A loop must fill half of the output, within these bounds, so that indentation or an ellipsis is none.
		shortestLoop, longLoop = 6, 48
	)
	if s.Bytes() < shortestOutput {
		return false, false
	}
	end := s.tail.last(window)
	hasWords := bytes.ContainsFunc(end, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
	enough := max(shortestLoop, min(len(end)/2, longLoop))
	return endsInLoop(end, fewestRepeats, enough) || len(end) >= longerThanPunctuation && !hasWords, true
}

// Looping reports whether the output ends by saying the same over and over, be it a word or
// some sentences, and whether it is long enough to tell.
func (s *Sequence) Looping() (looping, known bool) {
	const shortestOutput = 96
	if s.Bytes() < shortestOutput {
		return false, false
	}
	end := s.tail.last(len(s.tail.ring))
	return endsInLoop(end, 2, len(end)*3/4), true
}
