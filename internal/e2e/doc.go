// Package e2e tests the built program as a user runs it.
//
// TestMain builds the program once. Each test is a user with a folder and a store of their own, who types shell
// commands and checks the exit code, the output and the saved run (harness_test.go). The server is one of three kinds:
// the simulator, where a sound server is enough; a mock server whose replies the test writes, for faults and odd
// replies in each API (mock_test.go); or a real llama-server, Ollama or nginx (real_test.go).
//
// Most tests run in parallel. One that needs the CPU to itself takes newUser in place of parallelUser.
package e2e
