package targets

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestCollapsedOutputHoweverItIsCut(t *testing.T) {
	const prose = " the old cat saw one red fox run far off and did not ask why but sat out all day"
	for text, want := range map[string]bool{
		"!!!!!!!!":                             true,
		"The!!!!!!!":                           true,
		strings.Repeat(" the", 8):              true,
		strings.Repeat(" a b", 4):              true,
		strings.Repeat("\x00", 300):            true,
		strings.Repeat("\ufffd", 8):            true,
		strings.Repeat("I am a model. ", 20):   true,
		prose + strings.Repeat("!", 64):        true,
		strings.Repeat(prose, 9):               false,
		" \n\t  \n \t\t \n\n  \t \n":           true,
		"\ufffd \ufffd!\ufffd\ufffd !! \ufffd": true,
		"深圳是一座年轻的城市。":                          false,
		prose + "......":                       false,
		"Well, well, well.":                    false,
		"def f(rows):\n    for row in rows:\n        if row:\n            ": false,
	} {
		for _, size := range []int{1, 3, 127, 1000} {
			var seq Sequence
			for piece := range slices.Chunk([]byte(text), size) {
				seq.tail.add(piece)
			}
			if got, known := seq.Collapsed(); got != want || !known || seq.Bytes() != len(text) {
				t.Errorf("%.40q in pieces of %d: collapsed %t, known %t, %d bytes; want %t, true, %d",
					text, size, got, known, seq.Bytes(), want, len(text))
			}
		}
	}
	var short Sequence
	short.tail.add([]byte("!!!"))
	if _, known := short.Collapsed(); known {
		t.Error("three bytes were judged, want them too short to tell")
	}
}

func TestLoopOfSentences(t *testing.T) {
	const sentence = " The old ferry left the harbour before sunrise."
	var counting string
	for i := range 40 {
		counting += sentence[:len(sentence)-1] + " on day " + strconv.Itoa(i) + "."
	}
	for text, want := range map[string]bool{
		strings.Repeat(sentence, 3):             true,
		counting + strings.Repeat(sentence, 10): true,
		counting:                                false,
		counting + strings.Repeat(sentence, 2):  false,
	} {
		var seq Sequence
		seq.tail.add([]byte(text))
		if got, known := seq.Looping(); got != want || !known {
			t.Errorf("%d bytes ending in %q: looping %t, known %t; want %t, true",
				len(text), text[len(text)-60:], got, known, want)
		}
	}
}
