package jsontext

import "bytes"

const (
	nan      = "NaN"
	infinity = "Infinity"
)

// NonFiniteToNull returns a copy of text with null for each bare NaN, Infinity and -Infinity.
func NonFiniteToNull(text []byte) (mended []byte) {
	for {
		at, word := nextNonFinite(text)
		if word == "" {
			return append(mended, text...)
		}
		mended = append(mended, bytes.TrimSuffix(text[:at], []byte{'-'})...)
		mended = append(mended, "null"...)
		text = text[at+len(word):]
	}
}

// NonFiniteToNumbers overwrites each bare NaN in text with 0.0, and each Infinity with a number that parses as
// infinite. These have the same lengths, so it allocates nothing.
func NonFiniteToNumbers(text []byte) {
	for {
		at, word := nextNonFinite(text)
		switch word {
		case nan:
			copy(text[at:], "0.0")
		case infinity:
			copy(text[at:], "1e999999")
		default:
			return
		}
		text = text[at+len(word):]
	}
}

// nextNonFinite finds the first NaN or Infinity outside a string. The word is empty if there is none.
func nextNonFinite(text []byte) (at int, word string) {
	for at < len(text) {
		switch rest := text[at:]; {
		case rest[0] == '"':
			at, _ = stringEnd(text, at+1)
		case bytes.HasPrefix(rest, []byte(nan)):
			return at, nan
		case bytes.HasPrefix(rest, []byte(infinity)):
			return at, infinity
		default:
			at++
		}
	}
	return at, ""
}
