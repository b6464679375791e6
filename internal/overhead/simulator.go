//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"screen/internal/sim"
)

// A simulator is a running `screen sim`.
type simulator struct {
	*process
	url, cert string
}

// printedURL matches the line that the simulator prints when it listens.
var printedURL = regexp.MustCompile(`https?://\S+\n`)

func (b *bench) startSimulator(ctx context.Context, l load, dir string) (*simulator, error) {
	command := []string{
		b.screen, "sim", "--listen", "127.0.0.1:0", "--as", cmp.Or(l.as, "vllm"), "--model", "sim",
		"--slots", strconv.Itoa(max(l.streams, 8)), "--step", l.step.String(), "--first-token", l.step.String(),
		"--step-per-seq", "0s", "--prefill", "0s", "--noise", "0", "--incremental=" + strconv.FormatBool(l.incremental),
	}
	cert := filepath.Join(dir, "cert.pem")
	if l.https {
		command = append(command, "--https-cert", cert)
	}
	p, err := start(b.simCPU, dir, "sim", command...)
	if err != nil {
		return nil, err
	}
	for {
		if url := printedURL.FindString(p.output()); url != "" {
			return &simulator{p, strings.TrimSpace(url), cert}, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		p.stop()
		return nil, p.failure(errors.New("the simulator did not start"))
	}
}

func (s *simulator) truth() (t sim.Truth, _ error) {
	// The certificate needs no check: this process has just started the simulator, on loopback.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	client := http.Client{Transport: transport, Timeout: time.Minute}
	response, err := client.Get(s.url + "/sim/truth")
	if err != nil {
		return t, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&t)
	return t, err
}
