package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// CheckNames lists the checks in the order in which they run.
var CheckNames = []string{"answer", "retrieval", "cases", "context", "abort"}

// AnswerTokens is the default limit on an answer.
const AnswerTokens = 96

// CheckOptions are what the checks have beyond their plan, whose one cell gives
// the depth of the retrieval and the limit on answers.
type CheckOptions struct {
	// Chosen is a subset of CheckNames.
	Chosen []string
	Cases  []prompt.Case
	// Context overrides what the server says of itself.
	Context int
}

// Check tests that a server answers correctly and safely. It returns the run, if there is one, also with an error.
func (l *Lab) Check(ctx context.Context, plan *Plan, subject Subject, options CheckOptions) (*result.Run, error) {
	return l.conductOne(ctx, plan, subject, func(s *side) error {
		if err := s.open(ctx); err != nil {
			return err
		}
		if err := s.greet(ctx); err != nil {
			return s.explain(err)
		}
		cases, err := s.casesOf(ctx, options)
		if err != nil {
			return s.explain(err)
		}
		if err := s.begin(); err != nil {
			return err
		}
		for i, c := range cases {
			if err := s.checkCase(ctx, s.run.Cells[i], c); err != nil {
				return err
			}
		}
		for _, name := range options.Chosen {
			s.Progress.Doing("checking " + name)
			switch name {
			case "context":
				err = s.conclude(ctx, name, s.checkContext(ctx, options.Context))
			case "abort":
				err = s.conclude(ctx, name, s.checkAbort(ctx))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// casesOf gathers the chosen questions, and makes a cell of each.
func (s *side) casesOf(ctx context.Context, options CheckOptions) (cases []prompt.Case, err error) {
	for _, name := range options.Chosen {
		var more []prompt.Case
		switch name {
		case "answer":
			more = append(more, prompt.KnownAnswer())
		case "retrieval":
			more = append(more, prompt.Case{})
			err = s.sizing(func() (err error) {
				more[0], err = s.inventory(ctx)
				return err
			})
		case "cases":
			cases = append(cases, options.Cases...)
		}
		if err != nil {
			return nil, err
		}
		for _, c := range more {
			c.Name = name
			cases = append(cases, c)
		}
	}
	s.speakers, s.run.Cells = map[result.Cell]*speaker{}, []result.Cell{}
	var asked strings.Builder
	for i, c := range cases {
		cell := result.Cell{Load: result.Concurrency(1), Prompts: c.Name, Output: s.plan.Cells[0].Output}
		if s.speakers[cell] != nil {
			cell.Prompts = fmt.Sprintf("%s (%d)", c.Name, i+1)
		}
		s.speakers[cell] = &speaker{side: s, cell: cell, source: prompt.Literal(c.Prompt), natural: true}
		s.run.Cells = append(s.run.Cells, cell)
		asked.WriteString(c.Prompt)
	}
	s.data.digest = digest("checks", asked.String())
	return cases, nil
}

// inventory has its usual 120 items, or as many as fill the depth asked for.
func (s *side) inventory(ctx context.Context) (prompt.Case, error) {
	const usualItems, sampleItems = 120, 40
	depth := s.plan.Cells[0].Input
	if depth == 0 {
		return prompt.Inventory(s.plan.Seed, usualItems), nil
	}
	count, err := s.counter(ctx)
	if err != nil {
		return prompt.Case{}, err
	}
	var sizes [2]int
	for i := range sizes {
		if sizes[i], err = count(userSays(prompt.Inventory(s.plan.Seed, sampleItems*(i+1)).Prompt)); err != nil {
			return prompt.Case{}, err
		}
	}
	if limit := s.target.Server.Context; limit > 0 && depth <= limit {
		depth = min(depth, (limit-s.plan.Cells[0].Output)*97/100)
	}
	return prompt.Inventory(s.plan.Seed, max(1, sampleItems+(depth-sizes[0])*sampleItems/max(1, sizes[1]-sizes[0]))), nil
}

func userSays(text string) prompt.Prompt {
	return prompt.Prompt{Messages: []prompt.Message{{Role: "user", Text: text}}}
}

// checkCase asks a question Repeat times, and every answer must be right.
func (s *side) checkCase(ctx context.Context, cell result.Cell, c prompt.Case) error {
	s.Progress.Doing("checking " + cell.Prompts)
	for range s.plan.Warmup {
		err := s.unmeasured(ctx, 1, 1, s.speakers[cell].script(newTurn(cell, 0).tags).ask)
		if isGone(ctx, err) {
			return s.explain(err)
		}
	}
	found := passed("answered %q", strings.TrimSpace(c.Expect))
	for repeat := range s.plan.Repeat {
		t := newTurn(cell, repeat)
		t.observe = func(r *result.Request) {
			if r.Error != "" {
				found = failed("%s", r.Error)
			} else if !c.Passes(r.Output) {
				found = failed("expected %q, got %.120q", c.Expect, strings.TrimSpace(s.Secrets.Hide(r.Output)))
			}
		}
		if round, err := s.measure(ctx, t); err == nil && round.Tally.TimedOut > 0 {
			break
		} else if err != nil {
			return cmp.Or(s.conclude(ctx, cell.Prompts, failed("%v", err)), err)
		}
	}
	return s.conclude(ctx, cell.Prompts, found)
}

func passed(format string, args ...any) result.Check {
	return result.Check{Outcome: result.CheckPassed, Detail: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) result.Check {
	return result.Check{Outcome: result.CheckFailed, Detail: fmt.Sprintf(format, args...)}
}

func skipped(why string) result.Check { return result.Check{Outcome: result.CheckSkipped, Detail: why} }

// conclude records a check, unless it was interrupted.
func (s *side) conclude(ctx context.Context, name string, check result.Check) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	check.Name, check.Detail = name, s.Secrets.Message(errors.New(check.Detail))
	s.run.Checks = append(s.run.Checks, check)
	return nil
}

// question is a request whose answer stops by itself.
func question(text string) targets.Ask {
	return targets.Ask{Prompts: []prompt.Prompt{userSays(text)}, MaxTokens: AnswerTokens, Natural: true, Template: true, Keep: true}
}
