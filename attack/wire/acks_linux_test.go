//go:build linux && !portable

package wire

import (
	"net"
	"testing"
	"time"
)

// passesTrial streams small writes to a socket that thins its acknowledgements.
func passesTrial(t *testing.T, noDelay bool) bool {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		conn, _ := listener.AcceptTCP()
		defer conn.Close()
		_ = conn.SetNoDelay(noDelay)
		for range 100 {
			_, _ = conn.Write(make([]byte, 20))
			time.Sleep(5 * time.Millisecond)
		}
	}()
	conn, _ := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	var server peer
	s, err := adopt(conn, &server)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for buffer := make([]byte, 4096); ; {
		before, onTrial := s.arrival.At, s.acks.trialLeft > 0
		n, err := s.Read(buffer)
		if err != nil {
			return server.sendsAtOnce()
		}
		if !onTrial { // as a heavy load would; a trial goes on by itself
			s.acks.thin(s.fd, n, s.arrival.At-before)
		}
	}
}

func TestAcknowledgementsAreThinnedOnlyWithoutNagle(t *testing.T) {
	if passesTrial(t, false) {
		t.Error("a server with Nagle's algorithm passed the trial, want it to fail")
	}
	for range 5 { // a stall can spoil a trial
		if passesTrial(t, true) {
			return
		}
	}
	t.Error("a server without Nagle's algorithm failed five trials, want it to pass one")
}
