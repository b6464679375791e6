package wire

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"

	"screen/setting"
)

const maxHeader = 64 << 10

// ErrShortBody reports a body that ended before its Content-Length.
var ErrShortBody = errors.New("the body is shorter than its Content-Length")

// A head is a response's status and headers. It is read with net/textproto, because the response parsers of fasthttp
// and net/http refuse framing that gateways send and curl accepts, such as Transfer-Encoding: identity.
type head struct {
	status int
	http10 bool
	header textproto.MIMEHeader
}

// readHead skips interim responses. Its errors quote nothing of the reply, which may hold part of a key.
func (c *Conn) readHead() (head, error) {
	c.limited.N = maxHeader
	defer func() { c.limited.N = math.MaxInt64 }()
	for {
		h, ok := parseHead(textproto.NewReader(c.reader))
		switch {
		case !ok && c.limited.N == 0:
			return h, fmt.Errorf("the response's headers are over the limit of %d KiB", maxHeader>>10)
		case !ok:
			return h, fmt.Errorf("the reply is not HTTP, or was cut off in its headers; "+
				"check the scheme and port of %s", setting.BaseURL)
		case h.status >= http.StatusOK:
			return h, nil
		}
	}
}

func parseHead(reader *textproto.Reader) (h head, ok bool) {
	line, err := reader.ReadLine()
	for err == nil && line == "" {
		line, err = reader.ReadLine()
	}
	words := strings.Fields(line)
	if len(words) < 2 || !strings.HasPrefix(words[0], "HTTP/") {
		return h, false
	}
	status, err := strconv.Atoi(words[1])
	if err != nil {
		return h, false
	}
	header, err := reader.ReadMIMEHeader()
	return head{status, words[0] == "HTTP/1.0", header}, err == nil
}

// list returns the different items of a header, in lower case, however they are spread over lines.
func (h head) list(name string) (items []string) {
	for _, line := range h.header[name] {
		for item := range strings.SplitSeq(strings.ToLower(line), ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

func (h head) closes() bool {
	options := h.list("Connection")
	return slices.Contains(options, "close") || h.http10 && !slices.Contains(options, "keep-alive")
}

// A sizedBody is a body with a Content-Length.
type sizedBody struct{ io.LimitedReader }

func (b *sizedBody) Read(p []byte) (int, error) {
	n, err := b.LimitedReader.Read(p)
	if errors.Is(err, io.EOF) && b.N > 0 {
		err = ErrShortBody
	}
	return n, err
}
