// Package e2e tests the built program as a user runs it: against scripted
// servers, the simulator, and real llama-server, Ollama and nginx.
package e2e
