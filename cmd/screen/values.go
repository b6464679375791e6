package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"screen/bench"
)

// The parsers in this file and in syntax.go check only the form of a value. Its limits are in package bench.

// A value is a flag that parses itself.
type value[T any] struct {
	into  *T
	parse func(string) (T, error)
	text  string
}

// parsed makes a flag that parses into a variable. Help shows usual as the default, which the zero value stands for.
func parsed[T any](into *T, usual string, parse func(string) (T, error)) *value[T] {
	return &value[T]{into, parse, usual}
}

func (v *value[T]) Set(text string) (err error) {
	v.text = text
	*v.into, err = v.parse(strings.TrimSpace(text))
	return err
}

func (v *value[T]) String() string { return v.text }
func (v *value[T]) Type() string   { return "value" }

// optional parses a setting for which zero and absence differ.
func optional[T int | uint64 | float64](into **T, usual string, parse func(string) (T, error)) *value[*T] {
	return parsed(into, usual, func(text string) (*T, error) {
		v, err := parse(text)
		return &v, err
	})
}

// repeatable is pflag's Type for a flag that may be given many times. Completion offers such a flag again.
const repeatable = "stringArray"

// A repeated flag adds to a list each time that it is given.
type repeated[T any] struct {
	into  *[]T
	parse func(string) (T, error)
}

func (r repeated[T]) Set(text string) error {
	item, err := r.parse(strings.TrimSpace(text))
	*r.into = append(*r.into, item)
	return err
}

func (r repeated[T]) String() string { return "" }
func (r repeated[T]) Type() string   { return repeatable }

// A choice is a flag that takes one of a few words.
type choice struct {
	*value[string]
	among []string
}

func choose[S ~string](into *string, preset S, among []S) *choice {
	c := &choice{}
	for _, word := range among {
		c.among = append(c.among, string(word))
	}
	*into = string(preset)
	c.value = parsed(into, string(preset), oneOf(c.among))
	return c
}

func oneOf[S ~string](among []S) func(string) (S, error) {
	return func(text string) (S, error) {
		if word := S(strings.ToLower(text)); slices.Contains(among, word) {
			return word, nil
		}
		return "", errors.New("choose one of " + listed(among))
	}
}

func listed[S any](words []S) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(words), "[]"), " ", ", ")
}

// listOf reads items between commas.
func listOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (items []T, err error) {
		fields := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		if len(fields) == 0 {
			return nil, errors.New("give one value or more, with commas between")
		}
		for _, field := range fields {
			item, err := parse(field)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
}

func integer(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("give a whole number")
	}
	return n, nil
}

func number(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0) { // which NaN is not
		return 0, errors.New("give a number, like 2 or 0.5")
	}
	return n, nil
}

// positive refuses a 0 too, for a setting where package bench would take it for the default.
func positive[T int | float64](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := parse(text)
		if err == nil && n <= 0 {
			err = errors.New("give a value above 0")
		}
		return n, err
	}
}

// tokens reads a length such as 512, 8k or 1m, where k is 1024.
func tokens(text string) (int, error) {
	digits, unit := strings.ToLower(text), 1.0
	if cut, ok := strings.CutSuffix(digits, "k"); ok {
		digits, unit = cut, 1<<10
	} else if cut, ok := strings.CutSuffix(digits, "m"); ok {
		digits, unit = cut, 1<<20
	}
	n, err := number(digits)
	if err != nil || float64(int(n*unit)) != n*unit {
		return 0, errors.New("give a whole number of tokens, like 512 or 8k")
	}
	return int(n * unit), nil
}

// tokenLength reads a length, or a range of them such as 256-2k.
func tokenLength(text string) (s bench.Length, err error) {
	low, high, ranged := strings.Cut(text, "-")
	s.Tokens, err = tokens(low)
	if err != nil || !ranged {
		return s, err
	}
	s.Max, err = positive(tokens)(high)
	return s, err
}

// duration reads bare seconds, or a time with a unit.
func duration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("give seconds, or a time like 500ms or 10m, above 0")
	}
	return d, nil
}

// rate reads requests per second, or vegeta's count per time, such as 300/m.
func rate(text string) (float64, error) {
	count, per, _ := strings.Cut(text, "/")
	unit := time.Second
	n, err := number(count)
	if err == nil && per != "" {
		if per[0] > '9' { // a unit alone
			per = "1" + per
		}
		unit, err = duration(per)
	}
	if err != nil {
		return 0, errors.New("give requests per second, like 5, 0.5 or 300/m")
	}
	return n / unit.Seconds(), nil
}

// share reads 40% or 0.4.
func share(text string) (float64, error) {
	if text == "1" || text == "1.0" {
		return 1, nil
	}
	n, err := percentage(text)
	if err != nil || n > 1 {
		return 0, errors.New("give a share, like 40% or 0.4")
	}
	return n, nil
}

// percentage reads 5% or 0.05. A bare 5 could mean either, and is refused.
func percentage(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := number(strings.TrimSpace(digits))
	if err != nil || n > 1e6 || !percent && n >= 1 {
		return 0, errors.New("give a percentage with its sign, like 5%")
	}
	if percent {
		n /= 100
	}
	return n, nil
}
