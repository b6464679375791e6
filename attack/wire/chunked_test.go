package wire

import (
	"bytes"
	"errors"
	"io"
	"net/http/httputil"
	"strings"
	"testing"
	"testing/iotest"
)

var errNothingYet = errors.New("nothing yet")

// A hesitantReader finds nothing before each of its reads.
type hesitantReader struct {
	source io.Reader
	ready  bool
}

func (r *hesitantReader) Read(p []byte) (int, error) {
	if r.ready = !r.ready; r.ready {
		return 0, errNothingYet
	}
	return r.source.Read(p)
}

func readChunks(source io.Reader) (data string, whole bool, err error) {
	hesitant := &hesitantReader{source: source}
	body := &chunkedBody{source: hesitant}
	for err = errNothingYet; errors.Is(err, errNothingYet); {
		var more []byte
		more, err = io.ReadAll(body)
		data += string(more)
	}
	body.source = source
	return data, err == nil && body.skipTrailer(make([]byte, 64)), err
}

func TestChunksAreReadHoweverTheyAreCut(t *testing.T) {
	for _, c := range []struct {
		name, encoded, want string
		whole               bool
		err                 error
	}{
		{"plain", "3\r\nab\n\r\nA\r\n0\r\n\r\n56789\r\n0\r\n\r\n", "ab\n0\r\n\r\n56789", true, nil},
		{"extension and trailer", "1;a=b \r\nx\r\n000\r\nX-Tokens: 1\r\n\r\n", "x", true, nil},
		{"bare line feeds", "1\nx\n0\n\n", "x", true, nil},
		{"no blank line", "1\r\nx\r\n0\r\n", "x", false, nil},
		{"cut in the data", "5\r\nab", "ab", false, io.ErrUnexpectedEOF},
		{"cut between chunks", "2\r\nab\r\n", "ab", false, io.ErrUnexpectedEOF},
		{"data beyond its size", "1\r\nab\r\n0\r\n\r\n", "a", false, errChunks},
		{"no size", "data: {}\r\n", "", false, errChunks},
		{"negative size", "-1\r\n", "", false, errChunks},
		{"endless extension", "1;" + strings.Repeat("x", maxHeader), "", false, errChunks},
	} {
		for _, source := range []io.Reader{
			strings.NewReader(c.encoded), iotest.OneByteReader(strings.NewReader(c.encoded)),
		} {
			if data, whole, err := readChunks(source); data != c.want || whole != c.whole || !errors.Is(err, c.err) {
				t.Errorf("%s: got %q, whole %t and %v; want %q, %t and %v",
					c.name, data, whole, err, c.want, c.whole, c.err)
			}
		}
	}
}

func TestBytesAfterTheLastChunkSpoilTheConnection(t *testing.T) {
	if _, whole, _ := readChunks(strings.NewReader("1\r\nx\r\n0\r\n\r\nHTTP/1.1")); whole {
		t.Error("got a response that ended exactly, want one that did not")
	}
}

func FuzzChunks(f *testing.F) {
	f.Add([]byte("3\r\nabc\r\n1;x\r\nd\r\n0\r\n\r\n"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		got, _, err := readChunks(iotest.HalfReader(bytes.NewReader(encoded)))
		want, wantErr := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(encoded)))
		if wantErr == nil && (err != nil || got != string(want)) {
			t.Errorf("got %q and %v, want %q as net/http reads it", got, err, want)
		}
	})
}
