package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"screen/redact"
	"screen/result"
)

// screenPyFile is what screen.py writes. Its config is argparse's values, secrets among them, so only these are read.
type screenPyFile struct {
	Label  string `json:"label"`
	Time   date   `json:"time"`
	Config struct {
		BaseURL      string  `json:"base_url"`
		Model        string  `json:"model"`
		APIKey       string  `json:"api_key"` // only to take it out of error messages
		PromptKind   string  `json:"prompt_kind"`
		InputTokens  *number `json:"input_tokens"`
		OutputTokens number  `json:"output_tokens"`
		NumRequests  number  `json:"num_requests"`
		Warmup       number  `json:"warmup"`
		Repeat       number  `json:"repeat"`
		Timeout      number  `json:"timeout"`
		Temperature  number  `json:"temperature"`
	} `json:"config"`
	// Levels have the fields of our own rounds.
	Levels []json.RawMessage `json:"levels"`
}

func readScreenPy(document []byte) (*result.Run, error) {
	var file screenPyFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	if len(file.Levels) == 0 {
		return nil, errors.New(`"levels" is empty, so nothing was measured`)
	}
	config := file.Config
	run := &result.Run{Tool: "screen.py", Label: cmp.Or(file.Label, "run"), Time: file.Time.Time}
	run.Config = result.Config{
		API: "chat", NumRequests: int(config.NumRequests),
		BaseURL: withoutLogins(redact.URL(config.BaseURL)), Model: config.Model,
		Temperature: float64(config.Temperature),
		Warmup:      int(config.Warmup), Repeat: int(config.Repeat), TimeoutS: float64(config.Timeout),
	}
	for i, level := range file.Levels {
		var round result.Round
		err := json.Unmarshal(level, &round)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:] // what comes before are names of Go types
			return nil, fmt.Errorf("level %d: %s cannot be a JSON %s", i+1, field, wrong.Value)
		} else if err != nil {
			return nil, fmt.Errorf("level %d: %w", i+1, err)
		}
		load := result.Concurrency(int(gjson.GetBytes(level, "concurrency").Int()))
		if load.Level == 0 || gjson.GetBytes(level, "n_ok").Type != gjson.Number {
			return nil, fmt.Errorf(`level %d lacks "concurrency" or "n_ok"`, i+1)
		}
		round.Cell = file.cell(load)
		if config.APIKey != "" {
			for j, message := range round.Errors {
				round.Errors[j] = strings.ReplaceAll(message, config.APIKey, "[key]")
			}
		}
		run.Rounds = append(run.Rounds, round)
	}
	return run, nil
}

func (f *screenPyFile) cell(load result.Load) result.Cell {
	cell := result.Cell{Load: load, Prompts: f.Config.PromptKind, Output: int(f.Config.OutputTokens)}
	// An input length of 0 stands for the default of the kind. Code is a fixed task, and has none.
	switch given := f.Config.InputTokens; {
	case given != nil && *given > 0:
		cell.Input = int(*given)
	case cell.Prompts == "doc":
		cell.Input = 4096
	case cell.Prompts != "code" && (cell.Prompts != "" || given != nil):
		cell.Input = 1024
	}
	return cell
}
