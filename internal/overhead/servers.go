//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"screen/bench/launch"
	"screen/internal/sim"
)

// A server is a running `screen sim`, or vLLM.
type server struct {
	*process
	url, cert string
}

// printedURL matches the line that the simulator prints when it listens.
var printedURL = regexp.MustCompile(`https?://\S+\n`)

func (b *bench) startSimulator(ctx context.Context, l load, dir string) (*server, error) {
	command := []string{
		b.screen, "sim", "--listen", "127.0.0.1:0", "--as", cmp.Or(l.as, "vllm"), "--model", "sim",
		"--slots", strconv.Itoa(max(l.streams, 8)), "--step", l.step.String(), "--first-token", l.step.String(),
		"--step-per-seq", "0s", "--prefill", "0s", "--noise", "0", "--incremental=" + strconv.FormatBool(l.incremental),
		"--split", "--phase", cmp.Or(l.phase, sim.OwnPhase), "--tokens-per-step", strconv.Itoa(max(1, l.burst)),
	}
	cert := filepath.Join(dir, "cert.pem")
	if l.https {
		command = append(command, "--https-cert", cert)
	}
	p, err := start(b.simCPU, dir, "sim", command...)
	if err != nil {
		return nil, err
	}
	err = p.await(ctx, func() bool { return printedURL.MatchString(p.output()) })
	return &server{p, strings.TrimSpace(printedURL.FindString(p.output())), cert}, err
}

// startVLLM starts vLLM's Rust frontend and scheduler, once for all runs, since that takes long.
func (b *bench) startVLLM(ctx context.Context) (*server, error) {
	if b.vllm != nil {
		return b.vllm, nil
	}
	port, err := launch.FreePort()
	if err != nil {
		return nil, err
	}
	p, err := start(b.simCPU, b.dir, "vllm", "env", "VLLM_USE_RUST_FRONTEND=1", "STEP_MS=5", "PREFILL_MS=0",
		"KV_TOKENS=1000000", "vllm-on-cpu", "--served-model-name", "sim", "--max-num-seqs", "1024",
		"--max-num-batched-tokens", "16384", "--port", strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	s := &server{process: p, url: fmt.Sprint("http://127.0.0.1:", port)}
	err = p.await(ctx, func() bool {
		response, err := http.Get(s.url + "/v1/models")
		return err == nil && response.Body.Close() == nil
	})
	if err != nil {
		return nil, err
	}
	b.vllm = s
	return s, nil
}

func (b *bench) stopVLLM() {
	if b.vllm != nil {
		b.vllm.stop()
	}
}

// await returns when a server is ready, or stops it.
func (p *process) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		p.stop()
		return p.failure(errors.New("the server did not start"))
	}
	return nil
}

func (s *server) truth() (t sim.Truth, _ error) {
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
