package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/setting"
)

// CheckNames lists the checks in the order in which they run.
var CheckNames = []string{"answer", "retrieval", "cases", "context", "abort"}

// DefaultAnswerTokens is the limit on an answer in a check.
const DefaultAnswerTokens = 96

// A Check tests that a server answers correctly and safely.
type Check struct {
	Subject Subject
	Generation
	// Only and Skip choose among CheckNames.
	Only, Skip []string
	// Cases are the user's own questions.
	Cases []prompt.Case
	// InputTokens is the depth of the retrieval, and OutputTokens the limit on an answer.
	InputTokens, OutputTokens int
	// Context overrides what the server says of itself.
	Context int
	// Each question is asked Warmup times unmeasured, and then Repeat times, at least once.
	Warmup, Repeat int
}

func (c Check) runs(name string) bool {
	chosen := slices.Contains(listOr(c.Only, CheckNames...), name) && !slices.Contains(c.Skip, name)
	return chosen && (name != "cases" || len(c.Cases) > 0)
}

// Validate says why the check would be refused, if it would.
func (c Check) Validate() error {
	_, err := c.check()
	return err
}

func (c Check) check() (*checkedPlan, error) {
	err := cmp.Or(among(setting.Only, CheckNames, c.Only...), among(setting.Skip, CheckNames, c.Skip...))
	if err != nil {
		return nil, err
	}
	alwaysPasses := func(q prompt.Case) bool { return q.Contains && q.Passes("") }
	if slices.ContainsFunc(c.Cases, alwaysPasses) {
		return nil, fmt.Errorf("one of the %s expects no text, so any answer would pass; give it one", setting.Cases)
	}
	if !slices.ContainsFunc(CheckNames, c.runs) || slices.Contains(c.Only, "cases") && len(c.Cases) == 0 {
		return nil, fmt.Errorf("that leaves nothing to check; change %s or %s, and give cases with %s",
			setting.Only, setting.Skip, setting.Cases)
	}
	plan, err := Plan{Generation: c.Generation, Warmup: &c.Warmup, Repeat: c.Repeat, NumRequests: 1}.check(1)
	if err != nil {
		return nil, err
	}
	plan.cells = []result.Cell{{Input: c.InputTokens, Output: cmp.Or(c.OutputTokens, DefaultAnswerTokens)}}
	return plan, cmp.Or(c.Subject.validate(setting.BaseURL),
		inRange(setting.InputTokens, 0, maxLength, c.InputTokens), inRange(setting.Context, 0, maxLength, c.Context),
		inRange(setting.OutputTokens, 1, maxLength, plan.cells[0].Output))
}

// Check runs the checks. It returns the run, if one was begun, also with an error.
func (l Lab) Check(ctx context.Context, c Check) (*result.Run, error) {
	plan, err := c.check()
	if err != nil {
		return nil, err
	}
	return l.conductOne(ctx, result.CheckRun, plan, c.Subject, func(m *liveMeasurer) error {
		if err := startAndOpen(ctx, m); err != nil {
			return err
		}
		if err := c.askQuestions(ctx, m); err != nil {
			return err
		}
		if c.runs("context") {
			m.lab.Progress.Doing("checking context")
			m.addCheck(ctx, "context", checkContext(ctx, m.server, c.Context))
		}
		if c.runs("abort") && ctx.Err() == nil {
			m.lab.Progress.Doing("checking abort")
			m.addCheck(ctx, "abort", checkAbort(ctx, m.server))
		}
		return context.Cause(ctx)
	})
}

// askQuestions makes a cell of each chosen question, and checks the answers.
func (c Check) askQuestions(ctx context.Context, m *liveMeasurer) error {
	questions, err := c.questions(ctx, m.server)
	if err != nil {
		return m.server.explain(err)
	}
	run := m.recorded
	run.Cells = []result.Cell{}
	var asked strings.Builder
	for i, q := range questions {
		cell := result.Cell{Load: result.Concurrency(1), Prompts: q.Name, Output: m.plan.cells[0].Output}
		if slices.Contains(run.Cells, cell) {
			cell.Prompts = fmt.Sprintf("%s (%d)", q.Name, i+1)
		}
		m.workload.cells[cell] = cellPrompts{forRound: everyRound(prompt.Literal(q.Prompt)), natural: true}
		run.Cells = append(run.Cells, cell)
		asked.WriteString(q.Prompt)
	}
	m.workload.data.digest = "checks:" + digest(asked.String())
	if err := m.begin(); err != nil {
		return err
	}
	for i, q := range questions {
		if err := checkAnswer(ctx, m, run.Cells[i], q); err != nil {
			return err
		}
	}
	return nil
}

func (c Check) questions(ctx context.Context, s *server) (questions []prompt.Case, err error) {
	add := func(name string, q prompt.Case) {
		q.Name = name
		questions = append(questions, q)
	}
	if c.runs("answer") {
		add("answer", prompt.KnownAnswer())
	}
	if c.runs("retrieval") {
		var items int
		err = s.sizePrompts(func() (err error) {
			items, err = inventoryItems(ctx, s)
			return err
		})
		add("retrieval", prompt.Inventory(s.plan.seed, max(1, items)))
	}
	if c.runs("cases") {
		questions = append(questions, c.Cases...)
	}
	return questions, err
}

// inventoryItems returns how many items the retrieval's list needs to fill the depth asked for.
func inventoryItems(ctx context.Context, s *server) (int, error) {
	const usualItems, sampleItems = 120, 40
	depth, output := s.plan.cells[0].Input, s.plan.cells[0].Output
	if depth == 0 {
		return usualItems, nil
	}
	count, err := s.counter(ctx)
	if err != nil {
		return 0, err
	}
	var sizes [2]int // of one sample's items, and of twice as many
	for i := range sizes {
		sizes[i], err = count(userSays(prompt.Inventory(s.plan.seed, sampleItems*(i+1)).Prompt))
		if err != nil {
			return 0, err
		}
	}
	if limit := s.contextLength(); limit > 0 && depth <= limit {
		depth = min(depth, (limit-output)*97/100)
	}
	return sampleItems + (depth-sizes[0])*sampleItems/max(1, sizes[1]-sizes[0]), nil
}

func userSays(text string) prompt.Prompt {
	return prompt.Prompt{Messages: []prompt.Message{{Role: "user", Text: text}}}
}

// checkAnswer asks a question Repeat times, and every answer must be right.
func checkAnswer(ctx context.Context, m *liveMeasurer, cell result.Cell, q prompt.Case) error {
	m.lab.Progress.Doing("checking " + cell.Prompts)
	for range m.plan.warmup {
		prompts := m.workload.round(m.plan.newRound(cell, 0))
		err := m.server.askMany(ctx, attack.Plan{Count: 1, Concurrency: 1}, prompts.ask)
		if isGone(ctx, err) {
			return m.server.explain(err)
		}
	}
	outcome := passed("answered %q", strings.TrimSpace(q.Expect))
	for repeat := range m.plan.Repeat {
		spec := m.plan.newRound(cell, repeat)
		spec.observe = func(r *result.Request) {
			if r.Error != "" {
				outcome = failed("%s", r.Error)
			} else if !q.Passes(r.Output) {
				outcome = failed("expected %q, got %.120q", q.Expect, strings.TrimSpace(m.lab.Secrets.Hide(r.Output)))
			}
		}
		round, err := m.measure(ctx, spec)
		if err != nil {
			m.addCheck(ctx, cell.Prompts, failed("%v", err))
			return cmp.Or(context.Cause(ctx), err)
		}
		if round.Tally.TimedOut > 0 {
			break
		}
	}
	m.addCheck(ctx, cell.Prompts, outcome)
	return context.Cause(ctx)
}

// addCheck records the outcome of a check, unless it was interrupted.
func (m *liveMeasurer) addCheck(ctx context.Context, name string, check result.Check) {
	if ctx.Err() == nil {
		check.Name, check.Detail = name, m.lab.Secrets.Message(errors.New(check.Detail))
		m.recorded.Checks = append(m.recorded.Checks, check)
	}
}

func passed(format string, args ...any) result.Check {
	return result.Check{Outcome: result.CheckPassed, Detail: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) result.Check {
	return result.Check{Outcome: result.CheckFailed, Detail: fmt.Sprintf(format, args...)}
}

func skipped(why string) result.Check { return result.Check{Outcome: result.CheckSkipped, Detail: why} }
