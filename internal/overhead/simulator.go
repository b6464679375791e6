//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"screen/internal/sim"
)

// A simulator is a running `screen sim`.
type simulator struct {
	*process
	url, cert string
}

func (b *bench) startSimulator(ctx context.Context, l load, dir string) (*simulator, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := free.Addr().String()
	free.Close()

	s := &simulator{url: "http://" + addr}
	command := []string{
		b.screen, "sim", "--listen", addr, "--as", cmp.Or(l.as, "vllm"), "--model", "sim", "--slots", strconv.Itoa(max(l.streams, 8)),
		"--step", l.step.String(), "--first-token", l.step.String(), "--step-per-seq", "0s", "--prefill", "0s", "--noise", "0",
		"--incremental=" + strconv.FormatBool(l.incremental),
	}
	if l.https {
		s.url, s.cert = "https://"+addr, filepath.Join(dir, "cert.pem")
		command = append(command, "--https-cert", s.cert)
	}
	if s.process, err = start(b.simCPU, dir, "sim", command...); err != nil {
		return nil, err
	}
	for {
		if _, err = s.truth(ctx); err == nil {
			return s, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-s.exited:
		case <-ctx.Done():
		}
		s.stop()
		return nil, s.failure(errors.New("the simulator did not start"))
	}
}

// truthClient talks only to a simulator that was just started, on loopback.
var truthClient = http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func (s *simulator) truth(ctx context.Context) (t sim.Truth, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/sim/truth", nil)
	if err != nil {
		return t, err
	}
	response, err := truthClient.Do(request)
	if err != nil {
		return t, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&t)
	return t, err
}
