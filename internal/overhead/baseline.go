//go:build linux

package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/stat"
)

// baseline is the client that one would write first in Go: net/http,
// encoding/json, a goroutine per stream and the clock read after each event.
type baseline struct {
	http         http.Client
	url          string
	outputTokens int

	mu          sync.Mutex
	ttfts, gaps []float64
}

func runBaseline(args []string) error {
	var b baseline
	f := pflag.NewFlagSet(baselineName, pflag.ContinueOnError)
	f.StringVar(&b.url, "url", "", "root of the server")
	f.IntVar(&b.outputTokens, "output-tokens", 1, "tokens per request")
	streams := f.Int("streams", 1, "requests in flight")
	requests := f.Int64("requests", 1, "requests in all")
	caCert := f.String("ca-cert", "", "certificate to trust")
	if err := f.Parse(args); err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if *caCert != "" {
		cert, err := os.ReadFile(*caCert)
		if err != nil {
			return err
		}
		roots.AppendCertsFromPEM(cert)
	}
	b.http.Transport = &http.Transport{MaxIdleConnsPerHost: *streams, TLSClientConfig: &tls.Config{RootCAs: roots}}

	var sent atomic.Int64
	var workers sync.WaitGroup
	for range *streams {
		workers.Go(func() {
			for n := sent.Add(1); n <= *requests; n = sent.Add(1) {
				if err := b.request(n); err != nil {
					log.Print(err)
				}
			}
		})
	}
	workers.Wait()
	return b.writeReport()
}

func chatRequest(tag int64, outputTokens int) string {
	return fmt.Sprintf(`{"model":"sim","messages":[{"role":"user","content":"%d%s"}],"max_tokens":%d,`+
		`"ignore_eos":true,"stream":true,"stream_options":{"include_usage":true}}`,
		tag, strings.Repeat(" the", inputTokens), outputTokens)
}

func (b *baseline) request(n int64) error {
	body := chatRequest(n, b.outputTokens)
	last := time.Now()
	response, err := b.http.Post(b.url+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var waits []float64 // the TTFT, then the gaps
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isEvent || string(data) == "[DONE]" {
			continue
		}
		now := time.Now()
		var event struct {
			Choices []struct{ Delta struct{ Content string } }
		}
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		if len(event.Choices) > 0 && event.Choices[0].Delta.Content != "" {
			waits, last = append(waits, now.Sub(last).Seconds()*1e3), now
		}
	}
	if lines.Err() != nil || len(waits) == 0 {
		return errors.Join(fmt.Errorf("%s, %d chunks", response.Status, len(waits)), lines.Err())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ttfts, b.gaps = append(b.ttfts, waits[0]), append(b.gaps, waits[1:]...)
	return nil
}

// writeReport writes the fields that vLLM's client does.
func (b *baseline) writeReport() error {
	report := map[string]float64{vllmFields.completed: float64(len(b.ttfts))}
	addQuantile := func(field string, p float64, values []float64) {
		if len(values) > 0 {
			slices.Sort(values)
			report[field] = stat.Quantile(p, stat.Empirical, values, nil) // the nearest rank, as in the truth
		}
	}
	addQuantile(vllmFields.ttftP50, 0.5, b.ttfts)
	addQuantile(vllmFields.gapP50, 0.5, b.gaps)
	addQuantile(vllmFields.gapP99, 0.99, b.gaps)
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(reportFile, text, 0o644)
}
