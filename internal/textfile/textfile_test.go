package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
)

func gzipped(text string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, _ = io.WriteString(w, text) // A buffer cannot fail.
	_ = w.Close()
	return data.String()
}

func decodeAll(data string) (string, error) {
	r, err := Decode(strings.NewReader(data))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestEveryEncodingReadsTheSame(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"a":                     "a",
		"aé\r\n":                "aé\r\n",
		"\xef\xbb\xbfaé":        "aé",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"a\xe9":                 "a\xe9",
	} {
		for _, saved := range []string{data, gzipped(data)} {
			if got, err := decodeAll(saved); got != want || err != nil {
				t.Errorf("%q: got %q, %v; want %q", saved, got, err, want)
			}
		}
	}
}

func TestGzipThatIsCutOffSaysSo(t *testing.T) {
	whole := gzipped("some text")
	for length := len(gzipMagic); length < len(whole); length++ {
		if _, err := decodeAll(whole[:length]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d of %d bytes: got %v, want %v", length, len(whole), err, io.ErrUnexpectedEOF)
		}
	}
}
