//go:build linux && !portable

package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"
)

func TestManyStreamsAreSpreadOverPollersAndReadWhole(t *testing.T) {
	const streams, chunks = 300, 50
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := range chunks {
			_, _ = w.Write([]byte{byte(i)})
			w.(http.Flusher).Flush()
		}
	}))
	defer server.Close()
	var conns []*Conn
	used := map[*poller]bool{}
	for range streams {
		conn := dial(t, server)
		defer conn.Close()
		conns, used[conn.socket.poller] = append(conns, conn), true
	}
	if len(used) != 3 {
		t.Errorf("got %d pollers for %d streams on four cores, want 3", len(used), streams)
	}
	var readers sync.WaitGroup
	for _, conn := range conns {
		readers.Go(func() {
			for range 2 { // the second shows that the first left the connection in order
				var got []byte
				err := follow(conn, func(data []byte) bool { got = append(got, data...); return true })
				if err != nil || len(got) != chunks || !bytes.HasSuffix(got, []byte{chunks - 2, chunks - 1}) {
					t.Errorf("got %v and the error %v, want %d bytes in order", got, err, chunks)
				}
			}
		})
	}
	readers.Wait()
}

func follow(conn *Conn, consume Consumer) error {
	response, err := conn.Send(conn.endpoint.Encode("/", nil))
	if err != nil {
		return err
	}
	buffer := make([]byte, 64)
	defer conn.Drain(buffer)
	return conn.Follow(response, buffer, consume, false)
}

func TestAFloodKeepsNoOtherStreamWaitingAndCanBeAborted(t *testing.T) {
	flooding := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 64<<10))
		}
	}))
	defer flooding.Close()
	quiet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "body")
	}))
	defer quiet.Close()
	flood, other := dial(t, flooding), dial(t, quiet)
	defer flood.Close()
	defer other.Close()
	begun, ended := make(chan struct{}), make(chan error)
	begin := sync.OnceFunc(func() { close(begun) })
	go func() { ended <- follow(flood, func([]byte) bool { begin(); return true }) }()
	<-begun
	for range 20 {
		if err := follow(other, func([]byte) bool { return true }); err != nil {
			t.Error(err)
		}
	}
	flood.Abort()
	if err := <-ended; !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v from the aborted stream, want %v", err, net.ErrClosed)
	}
}
