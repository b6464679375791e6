package result

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"screen/redact"
)

// A setup is all that another tool's file says of a run besides its loads and its
// results. It may hold keys, so it stays in memory, and only vetted parts reach a label.
type setup struct {
	// label is the file's own.
	label  string
	fields map[string]string
	// byLoad holds the fields that a sweep may change with the load, such as the number of requests.
	byLoad map[fieldAtLoad]string
	// stated is each round's cell as the file gives it.
	stated []Cell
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
			`acc(?:ept)?_length|spec_decode_(?:accept|num_drafts|draft_tokens|per_position)\w*|cache_hit_rate|cache_report`
		// A server draws or measures these anew each time that it starts.
		launch = `server_info\.(?:\w+\.)*(?:internal_states|random_seed|\w*port|pid|start(?:up)?_time\w*|` +
			`max_total_num_tokens|max_req_input_len|last_gen_throughput)`
	)
	return regexp.MustCompile(`^(?:` + cell + `|` + occasion + `|` + measured + `|` + launch + `)$`)
})

func readSetup(document []byte, run *Run) *setup {
	root, round := gjson.ParseBytes(document), run.Rounds[0]
	s := &setup{
		label: run.Label, fields: map[string]string{"tool": run.Tool},
		byLoad: map[fieldAtLoad]string{}, stated: []Cell{round.Cell},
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
	if run.Tool == vllmTool { // other tools' words for a cell or a label are here the user's own metadata
		names = append(names, "concurrency", "batch_size", "tag", "run_name")
	}
	// vLLM's cell may lack the prompts' length, so its order of magnitude stands in.
	load := fmt.Sprint(round.Cell, bits.Len(uint(round.Values[PromptTokens])))
	for _, name := range names {
		if value := root.Get(name); value.Exists() {
			s.byLoad[fieldAtLoad{name, load}] = value.String()
		}
	}
	return s
}

func (s *setup) addField(name string, value gjson.Result) {
	switch {
	case value.Type == gjson.Null, isMeasured(value), notSetUp().MatchString(name):
	case name == "run" && value.Int() > 0: // a counter, where a word would name a set-up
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

// isMeasured reports a number with more decimals than anybody types: a result that a newer tool writes.
func isMeasured(value gjson.Result) bool {
	const measuredDecimals = 7
	_, decimals, _ := strings.Cut(value.String(), ".")
	return value.Type == gjson.Number && len(decimals) >= measuredDecimals
}

// isDetail reports a list of results or events, or one with an entry for each request.
func isDetail(list gjson.Result, round Round) bool {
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

func (s *setup) same(other *setup) bool {
	return s.label == other.label && maps.Equal(s.fields, other.fields) && s.conflicts(other) == nil
}

// LabelSetups gives imported runs that share a label, but not a set-up, labels
// that say how they differ. Runs of one label are pooled as repeats, and these are none.
func LabelSetups(runs []*Run) {
	byLabel := map[string][]*Run{}
	for _, run := range runs {
		if run.setup != nil {
			byLabel[run.setup.label] = append(byLabel[run.setup.label], run)
		}
	}
	for label, namesakes := range byLabel {
		for i, differences := range tellApart(comparedFields(namesakes)) {
			namesakes[i].Label = label + differences
		}
	}
}

// comparedFields returns each run's fields, with those that go by load if they tell any apart.
func comparedFields(runs []*Run) (all []map[string]string) {
	conflicting := map[string]bool{}
	for i, a := range runs {
		for _, b := range runs[:i] {
			for _, name := range a.setup.conflicts(b.setup) {
				conflicting[name] = true
			}
		}
	}
	byLoad := func(a, b fieldAtLoad) int { return strings.Compare(a.load, b.load) }
	for _, run := range runs {
		fields := maps.Clone(run.setup.fields)
		for name := range conflicting {
			var values []string
			for _, field := range slices.SortedFunc(maps.Keys(run.setup.byLoad), byLoad) {
				if field.name == name {
					values = append(values, run.setup.byLoad[field])
				}
			}
			fields[name] = strings.Join(slices.Compact(values), "+")
		}
		all = append(all, fields)
	}
	return all
}

// tellApart returns a text for each set of fields, which is equal only for equal sets. It
// uses few fields: the file's own before the server's, and each only if it tells more apart.
func tellApart(all []map[string]string) []string {
	var names []string
	for _, fields := range all {
		names = slices.AppendSeq(names, maps.Keys(fields))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })

	distinct := func(texts []string) int { return len(slices.Compact(slices.Sorted(slices.Values(texts)))) }
	texts := make([]string, len(all))
	for _, name := range names {
		if !slices.ContainsFunc(all, func(fields map[string]string) bool { return fields[name] != all[0][name] }) {
			continue
		}
		longer := describeField(name, all)
		for i := range longer {
			longer[i] = texts[i] + " " + longer[i]
		}
		if distinct(longer) > distinct(texts) {
			texts = longer
		}
	}
	return texts
}

// plainValue matches short words and numbers, as in a name or a version.
var plainValue = sync.OnceValue(func() *regexp.Regexp {
	const word = `(?:[A-Z]?[a-z]{1,14}|[A-Za-z0-9]{1,7})`
	return regexp.MustCompile(`^[/-]?` + word + `(?:[ ./_+-]` + word + `){0,7}$`)
})

// describeField returns "name=value" for each set of fields. If a value could be a key, all are only numbered.
func describeField(name string, all []map[string]string) (texts []string) {
	var secrets redact.Secrets
	var values []string
	for _, fields := range all {
		document, _ := json.Marshal(fields) // strings always encode
		secrets.AddJSON(string(document))
		if !slices.Contains(values, fields[name]) {
			values = append(values, fields[name])
		}
	}
	unsafe := func(text string) bool {
		quoted, _ := json.Marshal(map[string]string{name: text})
		return text != "" && (!plainValue().MatchString(text) || string(secrets.HideJSON(quoted)) != string(quoted))
	}
	numbered, shownName := slices.ContainsFunc(values, unsafe), name[strings.LastIndexByte(name, '.')+1:]
	if !plainValue().MatchString(shownName) || secrets.Hide(shownName) != shownName {
		shownName = "set-up"
	}
	for _, fields := range all {
		value := fields[name]
		if numbered {
			value = fmt.Sprintf("#%d", slices.Index(values, value)+1)
		}
		texts = append(texts, shownName+"="+value)
	}
	return texts
}
