package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// scriptFile is what screen.py writes. Its config is argparse's values, secrets
// among them, so only these are read.
type scriptFile struct {
	Label  string    `json:"label"`
	Time   looseTime `json:"time"`
	Config struct {
		BaseURL      string       `json:"base_url"`
		Model        string       `json:"model"`
		APIKey       string       `json:"api_key"` // only to take it out of error messages
		PromptKind   string       `json:"prompt_kind"`
		InputTokens  *looseNumber `json:"input_tokens"`
		OutputTokens looseNumber  `json:"output_tokens"`
		NumRequests  looseNumber  `json:"num_requests"`
		Warmup       looseNumber  `json:"warmup"`
		Repeat       looseNumber  `json:"repeat"`
		Timeout      looseNumber  `json:"timeout"`
		Temperature  looseNumber  `json:"temperature"`
	} `json:"config"`
	Levels []json.RawMessage `json:"levels"`
}

func importScript(document []byte) (*Run, error) {
	var file scriptFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	if len(file.Levels) == 0 {
		return nil, errors.New(`"levels" is empty, so nothing was measured`)
	}
	config := file.Config
	run := &Run{Header: Header{Tool: "screen.py", Label: cmp.Or(file.Label, "run"), Time: file.Time.Time, Config: Config{
		Workload: Workload{API: "chat", NumRequests: int(config.NumRequests)},
		BaseURL:  withoutURLSecrets(config.BaseURL), Model: config.Model, Temperature: float64(config.Temperature),
		Warmup: int(config.Warmup), Repeat: int(config.Repeat), TimeoutS: float64(config.Timeout),
	}}}
	for i, level := range file.Levels {
		var round Round
		if err := json.Unmarshal(level, &round); err != nil {
			return nil, fmt.Errorf("level %d: %s", i+1, inFileTerms(err).Error())
		}
		if round.Cell.Load.Kind != ClosedLoop || gjson.GetBytes(level, "n_ok").Type != gjson.Number {
			return nil, fmt.Errorf(`level %d lacks "concurrency" or "n_ok"`, i+1)
		}
		round.Cell = Cell{Load: round.Cell.Load, Prompts: config.PromptKind, Input: file.input(), Output: int(config.OutputTokens)}
		for j, message := range round.Errors {
			if config.APIKey != "" {
				round.Errors[j] = strings.ReplaceAll(message, config.APIKey, "[key]")
			}
		}
		run.Rounds = append(run.Rounds, round)
	}
	return run, nil
}

// input resolves the length that --input-tokens 0 stands for.
func (f *scriptFile) input() int {
	switch given, kind := f.Config.InputTokens, f.Config.PromptKind; {
	case given != nil && *given > 0:
		return int(*given)
	case kind == "doc":
		return 4096
	case kind == "code", kind == "" && given == nil: // a fixed task, or the file does not say
		return 0
	}
	return 1024
}
