package targets

import (
	"context"
	"slices"
)

// Lists reports whether the server's list of models has a name.
func (t *Target) Lists(name string) bool {
	return slices.Contains(t.listed, name) || slices.Contains(t.listed, name+":latest")
}

// BaseModel returns the first of a server's models that has one of names, or its
// base if it is an adapter. It returns "" if the server lists none of them.
func BaseModel(ctx context.Context, address Address, fetch Fetch, names []string) string {
	t := &Target{address: address, fetch: fetch}
	for _, card := range t.listModels(ctx) {
		id, parent := card.Get("id").Str, card.Get("parent").Str
		t.listed = append(t.listed, id)
		if !slices.ContainsFunc(names, func(name string) bool { return id == name || goesBy(card, name) }) {
			continue
		}
		if t.Lists(parent) { // servers list a base before its adapters
			return parent
		}
		return id
	}
	return ""
}
