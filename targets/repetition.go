package targets

import (
	"bytes"
	"unicode"
)

// collapseWindow is how much of the end of an output tells whether it has collapsed.
const collapseWindow = 128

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

// fromEnd returns the last byte for 0, the one before it for 1, and so on.
func (t *outputTail) fromEnd(i int) byte { return t.ring[(t.length-1-i)%len(t.ring)] }

// loopLength returns how many of the last bytes repeat with a period.
func (t *outputTail) loopLength(period int) int {
	n := period
	for n < min(t.length, len(t.ring)) && t.fromEnd(n) == t.fromEnd(n-period) {
		n++
	}
	return n
}

// wordless reports that the last n bytes hold no letter or digit.
func (t *outputTail) wordless(n int) bool {
	var last [collapseWindow]byte
	for i := range n {
		last[i] = t.fromEnd(n - 1 - i)
	}
	return !bytes.ContainsFunc(last[:n], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// Bytes is the size of all output: text, reasoning and tool arguments.
func (s *Sequence) Bytes() int { return s.tail.length }

// Collapsed reports whether the output ends in a short loop or in no words, as that of a
// broken model does, and whether it is long enough to tell.
func (s *Sequence) Collapsed() (collapsed, known bool) {
	const (
		shortestOutput = 8
		fewestRepeats  = 4
		// A loop must fill half of the output, within these bounds, so that indentation or an ellipsis is none.
		shortestLoop, longLoop = 6, 48
	)
	if s.Bytes() < shortestOutput {
		return false, false
	}
	enough := max(shortestLoop, min(s.Bytes()/2, longLoop))
	for period := 1; period*fewestRepeats <= collapseWindow; period++ {
		if s.tail.loopLength(period) >= max(enough, period*fewestRepeats) {
			return true, true
		}
	}
	const longerThanPunctuation = 16
	return s.Bytes() >= longerThanPunctuation && s.tail.wordless(min(s.Bytes(), collapseWindow)), true
}

// Looping reports whether the output ends by saying the same over and over, be it a word or
// some sentences, and whether it is long enough to tell.
func (s *Sequence) Looping() (looping, known bool) {
	const shortestOutput = 96
	if s.Bytes() < shortestOutput {
		return false, false
	}
	enough := min(s.Bytes(), len(s.tail.ring)) * 3 / 4
	for period := 1; 2*period <= min(s.Bytes(), len(s.tail.ring)); period++ {
		if s.tail.loopLength(period) >= max(enough, 2*period) {
			return true, true
		}
	}
	return false, true
}
