//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"
)

// The floor is a client that only reads: it neither decodes nor times anything. Like screen, it pauses so as to read
// many sockets at once. What it costs is the kernel's work, which no client can avoid.
type floor struct {
	epoll   int
	server  unix.SockaddrInet4
	request []byte
}

func runFloor(args []string) error {
	f := pflag.NewFlagSet(floorName, pflag.ContinueOnError)
	url := f.String("url", "", "root of the server")
	outputTokens := f.Int("output-tokens", 1, "tokens per request")
	streams := f.Int("streams", 1, "requests in flight")
	requests := f.Int("requests", 1, "requests in all")
	if err := f.Parse(args); err != nil {
		return err
	}
	address, addressErr := netip.ParseAddrPort(strings.TrimPrefix(*url, "http://"))
	epoll, epollErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err := cmp.Or(addressErr, epollErr); err != nil {
		return err
	}
	body := chatRequest(0, *outputTokens)
	client := floor{epoll, unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}, fmt.Appendf(nil,
		"POST /v1/chat/completions HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"+
			"Content-Length: %d\r\n\r\n%s", address, len(body), body)}
	for range min(*streams, *requests) {
		if err := client.open(); err != nil {
			return err
		}
	}
	if err := client.read(*requests, *requests-*streams); err != nil {
		return err
	}
	return os.WriteFile(reportFile, fmt.Appendf(nil, `{%q:%d}`, vllmFields.completed, *requests), 0o644)
}

// open sends a request on a new connection.
func (c *floor) open() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return cmp.Or(unix.Connect(fd, &c.server), c.send(fd),
		unix.EpollCtl(c.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}))
}

func (c *floor) send(fd int) error {
	_, err := unix.Write(fd, c.request)
	return cmp.Or(err, unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1))
}

// read returns once so many responses have ended. It sends the unsent requests as others end.
func (c *floor) read(responses, unsent int) error {
	const pause = 4 * time.Millisecond
	events, buffer := make([]unix.EpollEvent, 1024), make([]byte, 16<<10)
	for responses > 0 {
		ready, _ := unix.EpollWait(c.epoll, events, -1) // a signal ends it with none ready
		for _, event := range events[:max(0, ready)] {
			n, err := unix.Read(int(event.Fd), buffer)
			if n <= 0 {
				return fmt.Errorf("the server closed a connection: %w", cmp.Or(err, error(unix.EPIPE)))
			}
			if !bytes.HasSuffix(buffer[:n], []byte("0\r\n\r\n")) {
				continue
			}
			if responses--; unsent > 0 {
				unsent--
				err = c.send(int(event.Fd))
			} else {
				err = unix.Close(int(event.Fd))
			}
			if err != nil {
				return err
			}
		}
		time.Sleep(pause)
	}
	return nil
}
