//go:build unix

// Command busyserver is a chat server for tests that computes for each token, as a model on a CPU does.
// Its flags add the kinds of waiting that time slices could hide.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var (
	port      = flag.Int("port", 0, "port on loopback")
	work      = flag.Int("work", 4, "MiB to hash for each token")
	sleep     = flag.Duration("sleep", 0, "sleep for so long after every eighth token")
	busyWait  = flag.Duration("busy-wait", 0, "watch the clock for so long in every fourth reply that says hello")
	timetable = flag.Float64("timetable", 0, "send tokens on a timetable, so many times slower than they are computed")
	holdBack  = flag.Duration("hold-back", 0, "send the first token so much later, while computing the rest")
	spinner   = flag.Bool("spinner", false, "keep another thread spinning")
	hold      = flag.String("hold", "", "keep this file open")
	lock      = flag.String("lock", "", "exit unless this file can be locked")
	hangAfter = flag.Int("hang-after", 0, `answer no more after so many prompts that say "hello"`)
)

// A job is a reply to compute.
type job struct {
	tokens int
	hello  bool
	made   chan string
}

func main() {
	flag.Parse()
	runtime.GOMAXPROCS(8) // the threads that never rest must leave some to send the tokens
	if *hold != "" {
		defer must(os.Open(*hold)).Close()
	}
	if *lock != "" {
		file := must(os.Create(*lock))
		defer file.Close()
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			panic(err)
		}
	}
	if *spinner {
		go spin()
	}
	jobs := make(chan job)
	go engine(jobs)
	http.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"busy"}]}`)
	})
	http.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) { chat(w, r, jobs) })
	log.Print(http.ListenAndServe(fmt.Sprintf("127.0.0.1:%d", *port), nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func spin() {
	runtime.LockOSThread()
	for sum := [sha256.Size]byte{}; ; {
		sum = sha256.Sum256(sum[:])
	}
}

// engine computes one reply after another, on one thread.
func engine(jobs <-chan job) {
	runtime.LockOSThread()
	block, answered := make([]byte, *work<<20), 0
	compute := func() time.Duration {
		began := time.Now()
		sha256.Sum256(block)
		return time.Since(began)
	}
	quickest := time.Hour
	for j := range jobs {
		if j.hello {
			answered++
		}
		if *hangAfter > 0 && answered > *hangAfter {
			continue
		}
		due := time.Now()
		for j.hello && answered%4 == 0 && time.Since(due) < *busyWait {
			continue
		}
		for i := range j.tokens {
			quickest = min(quickest, compute())
			due = due.Add(time.Duration(*timetable * float64(quickest)))
			pause(time.Until(due))
			if i%8 == 4 {
				pause(*sleep)
			}
			j.made <- fmt.Sprintf(" word%d", i)
		}
		close(j.made)
	}
}

// pause sleeps in the kernel, as a C program would.
func pause(d time.Duration) {
	for until := time.Now().Add(d); time.Now().Before(until); {
		timeout := unix.NsecToTimeval(time.Until(until).Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // it is repeated if a signal cuts it short
	}
}

func chat(w http.ResponseWriter, r *http.Request, jobs chan<- job) {
	var body struct {
		MaxTokens int             `json:"max_tokens"`
		Messages  json.RawMessage `json:"messages"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	j := job{body.MaxTokens, bytes.Contains(body.Messages, []byte("hello")), make(chan string, body.MaxTokens)}
	jobs <- j
	delay := *holdBack
	for word := range j.made {
		time.Sleep(delay)
		delay = 0
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":%q}}]}\n\n", word)
		_ = http.NewResponseController(w).Flush() // a client that has left is no fault of the server
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"length\"}],"+
		"\"usage\":{\"prompt_tokens\":10,\"completion_tokens\":%d}}\n\ndata: [DONE]\n\n", body.MaxTokens)
}
