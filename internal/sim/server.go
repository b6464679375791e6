package sim

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// A Server is a running simulator.
type Server struct {
	config    Config
	imitation imitation
	model     []byte // the model's name, as JSON
	url       string
	engine    *engine
	truth     *recorder
	requests  atomic.Uint64
	close     func() error
}

// connKey finds a request's connection in its context, so that a reply can write to it directly.
type connKey struct{}

// Start serves on listenAddr, such as "127.0.0.1:0", until Close.
func Start(listenAddr string, c Config) (*Server, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	listener, url, err := listen(listenAddr, c.HTTPSCert)
	if err != nil {
		return nil, err
	}
	truth, err := newRecorder(c.TruthFile)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{
		config: c, imitation: imitations[c.As], model: toJSON(c.Model), url: url, engine: newEngine(c), truth: truth,
	}
	s.serve(listener)
	return s, nil
}

// URL returns the server's root, with no slash at the end.
func (s *Server) URL() string { return s.url }

// Close drops every connection and returns when nothing runs any more. It may be called again.
func (s *Server) Close() error { return s.close() }

func (s *Server) serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	var active sync.WaitGroup
	server := &http.Server{
		Handler:     s.handler(),
		ErrorLog:    log.New(io.Discard, "", 0), // Failed handshakes are the client's to report.
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c)
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				active.Add(1)
			case http.StateClosed:
				active.Done()
			}
		},
	}
	var serveErr error
	active.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})
	s.close = sync.OnceValue(func() error {
		err := server.Close()
		cancel()
		active.Wait()
		s.engine.alarms.close()
		return errors.Join(err, serveErr, s.truth.close())
	})
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sim/truth", s.serveTruth)
	mux.HandleFunc("GET /v1/models", serveJSON(s.modelList))
	mux.HandleFunc("POST /v1/chat/completions", s.generate(newChat))
	mux.HandleFunc("POST /v1/completions", s.generate(newCompletion))
	s.imitation.routes(s, mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.config.As == asLlama {
			w.Header().Set("Server", "llama.cpp")
		}
		if e := s.checkHeaders(r); e != nil {
			s.refuse(w, r, e)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) checkHeaders(r *http.Request) *apiError {
	path := r.URL.Path
	if key := s.config.APIKey; key != "" && s.needsKey(path) && r.Header.Get("Authorization") != "Bearer "+key {
		return &apiError{status: http.StatusUnauthorized, message: "Unauthorized"}
	}
	if s.imitation.needsJSONType && r.Method == http.MethodPost && strings.HasPrefix(path, "/v1/") &&
		!strings.HasPrefix(r.Header.Get("Content-Type"), jsonType) {
		return badRequest("Unsupported Media Type: Only 'application/json' is allowed")
	}
	return nil
}

func (s *Server) needsKey(path string) bool {
	switch {
	case path == "/sim/truth", path == "/health":
		return false
	case s.config.As == asVLLM:
		return strings.HasPrefix(path, "/v1/")
	case s.config.As == asLlama:
		return path != "/v1/models"
	case s.config.As == asSGLang:
		return path != "/metrics"
	}
	return true
}
