package targets

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"screen/setting"
)

// listModels notes the names of the server's models, and returns the entries of its list, which are called cards.
func (t *Target) listModels(ctx context.Context) []gjson.Result {
	t.listingPath = t.address.v1 + "/models"
	listing, err := t.fetch(ctx, t.listingPath, nil)
	if !isMissing(err) {
		t.listingErr = err
		t.hangs.Store(t.ListingHung())
	}
	cards := gjson.GetBytes(listing, "data")
	if !cards.IsArray() && t.address.v1Guessed && !errors.Is(err, ErrUnreachable) {
		if bare := t.get(ctx, "/models").Get("data"); bare.IsArray() {
			t.listingPath, t.listingErr, cards = "/models", nil, bare
		}
	}
	for _, card := range cards.Array() {
		t.listed = append(t.listed, card.Get("id").Str)
	}
	return cards.Array()
}

// ListingHung reports that the server took the request for its models, and did not answer.
func (t *Target) ListingHung() bool { return errors.Is(t.listingErr, ErrNoAnswer) }

// ListsModels reports whether the server answers the request for its models, if only to refuse it.
func (t *Target) ListsModels(ctx context.Context) bool {
	_, err := t.probe(ctx, t.listingPath, nil)
	return err == nil || isRefusal(err)
}

// Lists reports whether the server's list of models has a name.
func (t *Target) Lists(name string) bool {
	return slices.Contains(t.listed, name) || slices.Contains(t.listed, name+":latest")
}

// chooseModel returns the card of the model to measure. A name that is not listed has none, and is left to be tried,
// because gateways list by pattern, with a prefix, or in part.
func (t *Target) chooseModel(cards []gjson.Result) (card gjson.Result, err error) {
	i := slices.Index(t.listed, t.Model)
	if i < 0 {
		i = slices.IndexFunc(cards, func(card gjson.Result) bool { return hasAlias(card, t.Model) })
	}
	if t.Model == "" && len(cards) == 1 {
		i = 0
	}
	switch {
	case i >= 0:
		t.Model, card = t.listed[i], cards[i]
	case len(cards) > 1 && t.Model == "":
		err = fmt.Errorf("%s has %d models; choose one with %s: %s",
			t.address, len(cards), setting.Model, t.modelList())
	case len(cards) == 1 && ignoresName(cards[0], t.Model):
		err = fmt.Errorf("%s has no model %q; give %s one of: %s", t.address, t.Model, setting.Model, t.modelList())
	}
	return card, err
}

func (t *Target) modelList() string { return strings.Join(t.listed[:min(len(t.listed), 20)], ", ") }

// hasAlias accepts a name without Ollama's implied tag, a GGUF's without its folder or ending, and a listed alias.
func hasAlias(card gjson.Result, name string) bool {
	id := card.Get("id").Str
	stem := func(file string) string { return strings.ToLower(strings.TrimSuffix(path.Base(file), ".gguf")) }
	return name != "" && (id == name+":latest" || strings.HasSuffix(id, ".gguf") && stem(id) == stem(name) ||
		slices.ContainsFunc(card.Get("aliases").Array(), func(alias gjson.Result) bool { return alias.Str == name }))
}

// ignoresName reports that a server with only this card would answer to the name with the
// card's model, so that a trial proves nothing. SGLang does read the adapter in "model:adapter".
func ignoresName(card gjson.Result, name string) bool {
	owner, hasAdapter := card.Get("owned_by").Str, strings.HasPrefix(name, card.Get("id").Str+":")
	return slices.Contains(llamaFamily.owners, owner) || slices.Contains(sglangFamily.owners, owner) && !hasAdapter
}

// contextOf returns the context on a card, or 0. An adapter has that of its base model.
func contextOf(card gjson.Result, cards []gjson.Result) int {
	tokens := card.Get("max_model_len").Int()
	for _, base := range cards {
		if tokens == 0 && base.Get("id").Str == card.Get("parent").Str {
			tokens = base.Get("max_model_len").Int()
		}
	}
	return int(tokens)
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

// BaseModel returns the first of a server's models that has one of names, or its base if it is an adapter.
// It returns "" if the server lists none of them.
func BaseModel(ctx context.Context, address Address, fetch Fetch, names []string) string {
	t := newTarget(address, fetch, Options{})
	for _, card := range t.listModels(ctx) {
		id, parent := card.Get("id").Str, card.Get("parent").Str
		if !slices.ContainsFunc(names, func(name string) bool { return id == name || hasAlias(card, name) }) {
			continue
		}
		if t.Lists(parent) {
			return parent
		}
		return id
	}
	return ""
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
