package bench

import (
	"context"
	"fmt"
	"strings"

	"screen/attack"
	"screen/attack/wire"
	"screen/setting"
	"screen/targets"
)

// UsualPorts are those of llama.cpp, vLLM, SGLang and Ollama.
var UsualPorts = []int{8080, 8000, 30000, 11434}

func loopback(port int) (targets.Address, error) {
	return targets.ParseAddress(fmt.Sprintf("127.0.0.1:%d", port))
}

// discover finds the one inference server on some ports of loopback. It sends no key,
// since the user has named none of them.
func discover(ctx context.Context, ports []int) (targets.Address, error) {
	var found []targets.Address
	var names []string
	for _, port := range ports {
		address, err := loopback(port)
		if err != nil {
			return address, fmt.Errorf("port %d is %w", port, err)
		}
		client, err := attack.NewClient(address, wire.Options{}, nil)
		if err != nil {
			return address, err
		}
		if targets.Present(ctx, address, client.Fetch) {
			found, names = append(found, address), append(names, address.String())
		}
	}
	switch len(found) {
	case 0:
		tried := strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", ", ")
		return targets.Address{}, fmt.Errorf(
			"no inference server answers on 127.0.0.1, port %s; start one, or name it with %s", tried, setting.BaseURL)
	case 1:
		return found[0], nil
	}
	return targets.Address{}, fmt.Errorf("several servers answer; choose one with %s: %s",
		setting.BaseURL, strings.Join(names, ", "))
}
