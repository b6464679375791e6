package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"screen/redact"
	"screen/result"
)

// LabelSetups gives imported runs that share a label, but not a set-up, labels that say how they differ,
// such as "vllm engine=north". Otherwise they would be pooled as repeats of one another.
func (im *Importer) LabelSetups(runs []*result.Run) {
	byLabel := map[string][]*setup{}
	for _, run := range runs {
		if s := im.setups[run]; s != nil {
			byLabel[s.label] = append(byLabel[s.label], s)
		}
	}
	for label, setups := range byLabel {
		for i, differences := range tellApart(comparedFields(setups)) {
			setups[i].run.Label = label + differences
		}
	}
}

// comparedFields returns each set-up's fields. Those that go by load count only if two set-ups conflict in them.
func comparedFields(setups []*setup) (all []map[string]string) {
	conflicting := map[string]bool{}
	for i, a := range setups {
		for _, b := range setups[:i] {
			for _, name := range a.conflicts(b) {
				conflicting[name] = true
			}
		}
	}
	byLoad := func(a, b fieldAtLoad) int { return strings.Compare(a.load, b.load) }
	for _, s := range setups {
		fields := maps.Clone(s.fields)
		for name := range conflicting {
			var values []string
			for _, field := range slices.SortedFunc(maps.Keys(s.byLoad), byLoad) {
				if field.name == name {
					values = append(values, s.byLoad[field])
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
