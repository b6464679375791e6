package targets

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chooseModel returns the card of the model to measure. A name that is not listed
// has none, and is left to be tried: gateways list by pattern, with a prefix, or in part.
func (t *Target) chooseModel(cards []gjson.Result) (gjson.Result, error) {
	for _, card := range cards {
		t.listed = append(t.listed, card.Get("id").Str)
	}
	i := slices.Index(t.listed, t.Model)
	if i < 0 {
		i = slices.IndexFunc(cards, func(card gjson.Result) bool { return goesBy(card, t.Model) })
	}
	if t.Model == "" && len(cards) == 1 {
		i = 0
	}
	switch {
	case len(cards) == 0:
	case i >= 0:
		t.Model = t.listed[i]
		return cards[i], nil
	case t.Model == "":
		return gjson.Result{}, fmt.Errorf("%s has %d models; choose one with --model: %s",
			t.address, len(cards), t.modelList())
	case len(cards) == 1 && ignoresName(cards[0], t.Model):
		return gjson.Result{}, fmt.Errorf("%s has no model %q; give --model one of: %s",
			t.address, t.Model, t.modelList())
	}
	return gjson.Result{}, nil
}

func (t *Target) modelList() string { return strings.Join(t.listed[:min(len(t.listed), 20)], ", ") }

// goesBy allows Ollama's implied tag, an alias, and a GGUF's name without its folder or ending.
func goesBy(card gjson.Result, name string) bool {
	id := card.Get("id").Str
	stem := func(file string) string { return strings.ToLower(strings.TrimSuffix(path.Base(file), ".gguf")) }
	return name != "" && (id == name+":latest" || strings.HasSuffix(id, ".gguf") && stem(id) == stem(name) ||
		slices.ContainsFunc(card.Get("aliases").Array(), func(alias gjson.Result) bool { return alias.Str == name }))
}

// ignoresName reports that a server with only this card would answer to the name with the
// card's model, so that a trial proves nothing. SGLang does read the adapter in "model:adapter".
func ignoresName(card gjson.Result, name string) bool {
	owner, hasAdapter := card.Get("owned_by").Str, strings.HasPrefix(name, card.Get("id").Str+":")
	return owner == llamaFamily.owner || owner == sglangFamily.owner && !hasAdapter
}

// commonOwner is the owner of all cards, or "" if they differ.
func commonOwner(cards []gjson.Result) (owner string) {
	for i, card := range cards {
		if i > 0 && card.Get("owned_by").Str != owner {
			return ""
		}
		owner = card.Get("owned_by").Str
	}
	return owner
}

// Unlisted reports that the server lists models, but not the one asked for.
func (t *Target) Unlisted() bool { return len(t.listed) > 0 && !slices.Contains(t.listed, t.Model) }

// AnsweredAs takes the name in the reply to a trial of an unlisted model, and returns what the user should know.
func (t *Target) AnsweredAs(name string) string {
	if name == "" || name == t.Model {
		return fmt.Sprintf("the server answers for model %q, but does not list it, so it may be using one of: %s",
			t.Model, t.modelList())
	}
	t.Server.Model = name
	return fmt.Sprintf("the server does not list model %q, and answers for it with %q; it lists: %s",
		t.Model, name, t.modelList())
}
