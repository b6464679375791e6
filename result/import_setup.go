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
	// prompts is the number of requests asked for at each load, which a sweep raises with the load.
	prompts map[string]string
}

// notSetUp matches the names of fields that differ between the cells or the true repeats of one run.
var notSetUp = sync.OnceValue(func() *regexp.Regexp {
	const (
		cell = `label|tag|run_name|request_rate|max_concurrency|num_prompts|dataset_name|batch_size|` +
			`(?:random_)?(?:in|out)put_len|config\.(?:label|out|concurrency|repeat|prompt_kind|(?:in|out)put_tokens)`
		occasion = `date|time|timestamp|(?:start|end)_time|run_number|repeat|repetition|iteration|trial`
		measured = `levels|duration|completed|failed|errors|latency|last_ttft|concurrency|rtfx|num_early_stopped|` +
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
	s := &setup{label: run.Label, fields: map[string]string{"tool": run.Tool}, prompts: map[string]string{}}
	root := gjson.ParseBytes(document)
	s.addFields("", root)
	if run.Config.MaxInflight > 0 {
		s.fields["max_concurrency"] = fmt.Sprint(run.Config.MaxInflight)
	}
	if prompts, round := root.Get("num_prompts"), run.Rounds[0]; prompts.Exists() {
		// vLLM's cell lacks the prompts' length, so its order of magnitude stands in.
		s.prompts[fmt.Sprint(round.Cell, bits.Len(uint(round.Values[PromptTokens])))] = prompts.String()
	}
	return s
}

func (s *setup) addFields(prefix string, object gjson.Result) {
	// Nobody types a setting with so many decimals, so it is a result that a newer tool writes.
	const measuredDecimals = 7
	for key, value := range object.ForEach {
		name := prefix + key.Str
		_, decimals, _ := strings.Cut(value.String(), ".")
		switch {
		case value.Type == gjson.Null, notSetUp().MatchString(name):
		case value.Type == gjson.Number && len(decimals) >= measuredDecimals:
		case value.IsArray() && prefix == "" && isDetail(name, value):
		case value.IsObject():
			s.addFields(name+".", value)
		case value.IsArray():
			s.fields[name] = value.Get("@ugly").Raw
		default:
			s.fields[name] = strings.Clone(value.String())
		}
	}
}

// isDetail reports a list with an entry for each request, rather than a list of names.
func isDetail(name string, list gjson.Result) bool {
	return name == "generated_texts" || strings.HasSuffix(name, "_ids") || list.Get("0").Type != gjson.String
}

// promptsDiffer reports that two set-ups asked for different numbers of requests at one load.
func (s *setup) promptsDiffer(other *setup) bool {
	for load, count := range s.prompts {
		if theirs, ok := other.prompts[load]; ok && theirs != count {
			return true
		}
	}
	return false
}

func (s *setup) same(other *setup) bool {
	return s.label == other.label && maps.Equal(s.fields, other.fields) && !s.promptsDiffer(other)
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

// comparedFields returns each run's fields, with its numbers of requests if those tell any apart.
func comparedFields(runs []*Run) (all []map[string]string) {
	promptsDiffer := slices.ContainsFunc(runs, func(a *Run) bool {
		return slices.ContainsFunc(runs, func(b *Run) bool { return a.setup.promptsDiffer(b.setup) })
	})
	for _, run := range runs {
		fields := maps.Clone(run.setup.fields)
		if promptsDiffer {
			var counts []string
			for _, load := range slices.Sorted(maps.Keys(run.setup.prompts)) {
				counts = append(counts, run.setup.prompts[load])
			}
			fields["num_prompts"] = strings.Join(slices.Compact(counts), "+")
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
