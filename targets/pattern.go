package targets

import (
	"bytes"
	"unsafe"

	"github.com/tidwall/gjson"
)

// A pattern is an event with its text left out. Most events of a stream differ
// from the one before in nothing else, and comparing bytes is several times
// quicker than decoding them again to the same effect.
type pattern struct {
	// around holds what came before the text, with its opening quote, and then what came after.
	around   []byte
	textAt   int
	sequence int
}

// learn takes an event that had one piece of text, which is a slice of it.
func (p *pattern) learn(event, text []byte, sequence int) {
	const longest = 1 << 10
	at := int(uintptr(unsafe.Pointer(&text[0])) - uintptr(unsafe.Pointer(&event[0])))
	if end := at + len(text); len(event) < longest && at > 0 && end < len(event) && event[at-1] == '"' {
		p.around, p.textAt, p.sequence = append(append(p.around[:0], event[:at]...), event[end:]...), at, sequence
	}
}

func (p *pattern) forget() { p.around = p.around[:0] }

// match returns the text of an event that has the pattern.
func (p *pattern) match(event []byte) (text []byte, ok bool) {
	end := p.textAt + len(event) - len(p.around)
	if len(p.around) == 0 || end <= p.textAt || !bytes.Equal(event[:p.textAt], p.around[:p.textAt]) || !bytes.Equal(event[end:], p.around[p.textAt:]) {
		return nil, false
	}
	return event[p.textAt:end], gjson.ValidBytes(event[p.textAt-1 : end+1])
}
