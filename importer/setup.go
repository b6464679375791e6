package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"screen/result"
)

// A setup is all that another tool's file says of a run besides its loads and its
// results. It may hold keys, so it stays in memory, and only vetted parts reach a label.
type setup struct {
	run *result.Run
	// label is the one that the file gives.
	label  string
	fields map[string]string
	// byLoad holds the fields that a sweep may change with the load, such as the number of requests.
	byLoad map[fieldAtLoad]string
	// stated is each round's cell as the file gives it.
	stated []result.Cell
}

type fieldAtLoad struct{ name, load string }

// notSetUp matches the names of fields that differ between the cells or the true repeats of one run.
var notSetUp = sync.OnceValue(func() *regexp.Regexp {
	const (
		cell = `label|tag|run_name|request_rate|max_concurrency|num_prompts|dataset_name|batch_size|` +
			`(?:random_)?(?:in|out)put_len|config\.(?:label|out|concurrency|repeat|prompt_kind|(?:in|out)put_tokens)`
		instant = `date|time|date_?time|\w*time_?stamp\w*|` +
			`(?:run|start|end|finish|created|completed|saved|recorded)(?:ed)?_?(?:at|time|date|ts)(?:_\w+)?`
		serial = `id|uuid|pid|(?:random_)?seed|rep|repeat|repetition|iter|iteration|trial|attempt|round|` +
			`(?:(?:slurm|ci|github)_)?(?:run|job|task|rep|repeat|trial|result|session)[_-]?` +
			`(?:id|uuid|no|num|number|idx|index|attempt)`
		file     = `(?:results?|out|output|log|save)_?(?:file|file_?name|path|dir)|file_?name`
		occasion = `(?i:(?:(?:config|args|meta|metadata|run|job)\.)?(?:` + instant + `|` + serial + `|` + file + `))`
		measured = `levels|duration|completed|failed|errors|latency|last_ttft|concurrency|rtfx|num_early_stopped|` +
			`generated_texts|ttfts|itls|latencies|(?:in|out)put_lens|(?:start|queue)_times|request_ids|` +
			`(?:mean|median|std|min|max|p[\d.]+)_(?:ttft|tpot|itl|e2el|e2e_latency)_ms|total_(?:in|out)put_\w+|` +
			`\w*(?:throughput|goodput)|max_output_tokens_per_s|max_concurrent_requests|steady_state_\w+|` +
			`acc(?:ept)?_length|spec_decode_(?:accept|num_drafts|draft_tokens|per_position)\w*|` +
			`cache_hit_rate|cache_report`
		// A server draws or measures these anew each time that it starts.
		launch = `server_info\.(?:\w+\.)*(?:internal_states|random_seed|\w*port|pid|start(?:up)?_time\w*|` +
			`max_total_num_tokens|max_req_input_len|last_gen_throughput)`
	)
	return regexp.MustCompile(`^(?:` + cell + `|` + occasion + `|` + measured + `|` + launch + `)$`)
})

func readSetup(document []byte, run *result.Run) *setup {
	root, round := gjson.ParseBytes(document), &run.Rounds[0]
	s := &setup{
		run: run, label: run.Label, fields: map[string]string{"tool": run.Tool},
		byLoad: map[fieldAtLoad]string{}, stated: []result.Cell{round.Cell},
	}
	for key, value := range root.ForEach {
		if !value.IsArray() || !isDetail(value, round) {
			s.addField(key.Str, value)
		}
	}
	if run.Config.MaxInflight > 0 {
		s.fields["max_concurrency"] = fmt.Sprint(run.Config.MaxInflight)
	}
	names := []string{"num_prompts"}
	if run.Tool == vllmTool { // vLLM does not write these itself, so they are the user's metadata
		names = append(names, "concurrency", "batch_size", "tag", "run_name")
	}
	// vLLM's cell may lack the prompts' length, so its order of magnitude stands in.
	load := fmt.Sprint(round.Cell, bits.Len(uint(round.Values[result.PromptTokens])))
	for _, name := range names {
		if value := root.Get(name); value.Exists() {
			s.byLoad[fieldAtLoad{name, load}] = value.String()
		}
	}
	return s
}

func (s *setup) addField(name string, value gjson.Result) {
	isCounter := name == "run" && value.Int() > 0 // a word there would name a set-up
	if value.Type == gjson.Null || isCounter || isMeasured(value) || notSetUp().MatchString(name) {
		return
	}
	switch {
	case value.IsObject():
		for key, entry := range value.ForEach {
			s.addField(name+"."+key.Str, entry)
		}
	case value.IsArray():
		s.fields[name] = value.Get("@ugly").Raw
	default:
		s.fields[name] = strings.Clone(value.String())
	}
}

// isMeasured reports a number with more decimals than anybody types, so a result that notSetUp does not know.
func isMeasured(value gjson.Result) bool {
	const measuredDecimals = 7
	_, decimals, _ := strings.Cut(value.String(), ".")
	return value.Type == gjson.Number && len(decimals) >= measuredDecimals
}

// isDetail reports a list of results or events, or one with an entry for each request.
func isDetail(list gjson.Result, round *result.Round) bool {
	first, length := list.Get("0"), int(list.Get("#").Int())
	return length == 0 || length == round.NOK || length == round.NRequests ||
		first.Type == gjson.JSON || isMeasured(first)
}

// conflicts returns the names of the fields that two set-ups give different values at one load.
func (s *setup) conflicts(other *setup) (names []string) {
	for field, value := range s.byLoad {
		if theirs, ok := other.byLoad[field]; ok && theirs != value {
			names = append(names, field.name)
		}
	}
	return names
}

// same reports that other is the same set-up, which a nil one never is.
func (s *setup) same(other *setup) bool {
	return other != nil && s.label == other.label && maps.Equal(s.fields, other.fields) && s.conflicts(other) == nil
}

// extend adds the one round of a later document to the run, as the next repeat of its cell.
func (s *setup) extend(later *setup) {
	run := s.run
	maps.Copy(s.byLoad, later.byLoad)
	s.stated = append(s.stated, later.stated[0])
	run.Rounds = append(run.Rounds, later.run.Rounds[0])
	cells := s.stated
	if run.Tool == vllmTool {
		cells = splitByLength(s.stated, run.Rounds)
	}
	repeats := map[result.Cell]int{}
	for i, cell := range cells {
		run.Rounds[i].Cell, run.Rounds[i].Repeat = cell, repeats[cell]
		repeats[cell]++
		run.Config.Repeat = max(run.Config.Repeat, repeats[cell])
	}
}

// splitByLength returns a cell for each round, with the lengths that were measured if one stated cell has several.
// vLLM's file seldom says which were asked for, so a sweep over lengths would otherwise pass for repeats.
func splitByLength(stated []result.Cell, rounds []result.Round) []result.Cell {
	const tolerance = 0.2
	near := func(length int, mean float64) bool {
		return math.Abs(mean-float64(length)) <= tolerance*float64(length)
	}
	cells := make([]result.Cell, len(rounds))
	variants := map[result.Cell][]result.Cell{} // of each stated cell
	several := false
	for i, round := range rounds {
		given, input, output := stated[i], round.Values[result.PromptTokens], round.Values[result.OutputTokens]
		fits := func(c result.Cell) bool {
			return round.NOK == 0 ||
				(given.Input > 0 || near(c.Input, input)) && (given.Output > 0 || near(c.Output, output))
		}
		if j := slices.IndexFunc(variants[given], fits); j >= 0 {
			cells[i] = variants[given][j]
			continue
		}
		cells[i] = given
		cells[i].Input = cmp.Or(given.Input, int(math.Round(input)))
		cells[i].Output = cmp.Or(given.Output, int(math.Round(output)))
		if round.NOK > 0 {
			several = several || len(variants[given]) > 0
			variants[given] = append(variants[given], cells[i])
		}
	}
	if !several {
		return stated
	}
	return cells
}
