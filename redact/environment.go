package redact

import (
	"path"
	"slices"
	"strings"
)

// AddEnvironment adds the keys among NAME=VALUE variables. Every command that is started inherits them.
func (s *Secrets) AddEnvironment(variables []string) {
	var found Secrets
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		switch role := roleOf(name); {
		case role == keyFile, role == credential && filePath().MatchString(value):
			found.addKeyFile(value)
			for _, part := range randomParts(value) { // a key in base64 can look like a path
				found.add(part, Mark, inMessages)
			}
		case isNamedKey(name, value):
			found.Add(value)
		case strings.Contains(value, "://") && strings.ContainsAny(value, "@?"):
			found.addFromText(value)
		}
	}
	for _, key := range found {
		key.inherited = true
		isModel := func(other secret) bool { return other.scope == nowhere && key.isNameOf(other.text) }
		if !slices.ContainsFunc(*s, isModel) {
			*s = append(slices.Clip(*s), key)
		}
	}
}

// SpareModel keeps a model's name from being hidden only because a variable such as MODEL_KEY holds it.
// It stays hidden if it was also given as a key, or looks like one.
func (s *Secrets) SpareModel(name string) {
	*s = slices.DeleteFunc(slices.Clone(*s), func(key secret) bool { return key.isNameOf(name) })
	s.add(name, "", nowhere)
}

// isNameOf reports that a secret is only a model's name, or a part of it, that a variable happened to hold.
func (s secret) isNameOf(model string) bool {
	names := append(fields(model), model, path.Base(model))
	return s.inherited && slices.Contains(names, s.text) && len(randomParts(s.text)) == 0
}
