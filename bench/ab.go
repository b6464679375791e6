package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"screen/result"
	"screen/setting"
	"screen/threshold"
)

const (
	// DefaultBudget is the measuring time of a comparison, unless a verdict needs more.
	DefaultBudget = 10 * time.Minute
	// DefaultABRepeat is the number of rounds of each cell in the first launch. Later ones go by the noise.
	DefaultABRepeat = 3
)

// An AB measures a baseline A and a candidate B in pairs of rounds, so that drift affects both alike.
type AB struct {
	A, B Subject
	Plan Plan
	// Gates and Force are recorded in the runs, and the verdict goes by them. Nil gates are the default ones.
	Gates []result.Gate
	Force bool
	// Require are limits that every cell of B is checked against.
	Require []threshold.Threshold
	// Two launched servers share the CPUs in time slices where that is sound, unless InTurn is set.
	// Otherwise they take turns, and only one is alive at a time, unless Together is set.
	InTurn, Together bool
	// Budget limits the measuring time.
	Budget time.Duration
}

// A StopRule says when a comparison has measured enough. A *verdict.Monitor is one.
type StopRule interface {
	// Open returns the cells that are still in doubt, and whether B looks much worse so far.
	Open(a, b *result.Run) (cells []result.Cell, worrying bool)
	// FewestSamples returns the pairs of rounds per cell, or of launches, without which there can be no verdict.
	FewestSamples(relaunched bool, cells int, gates []result.Gate) int
}

// Validate says why the comparison would be refused, if it would.
func (ab AB) Validate() error {
	_, err := ab.check()
	return err
}

func (ab AB) check() (*checkedPlan, error) {
	plan, err := ab.Plan.check(DefaultABRepeat)
	for _, gate := range ab.Gates {
		if _, known := result.Lookup(string(gate.Metric)); !known {
			return nil, fmt.Errorf("there is no metric %q for a %s", gate.Metric, setting.Gate)
		}
		err = cmp.Or(err, inRange(setting.Gate, 0, 1e6, gate.Margin))
	}
	// A side that was forgotten must not become whatever server is found on this machine.
	unnamed := func(s Subject) bool { return s.BaseURL == "" && s.Command == "" }
	if sameRequests(ab.A, ab.B) && (unnamed(ab.A) || unnamed(ab.B)) {
		err = cmp.Or(err, errors.New("name the server of each side, by its URL or its command"))
	}
	if err == nil {
		plan.sizable = ab.Plan.scales() && ab.Plan.Like == nil && len(ab.Require) == 0 && !ab.Plan.givesLengthOrCount()
	}
	return plan, cmp.Or(err, ab.A.validate(setting.ABaseURL), ab.B.validate(setting.BBaseURL),
		inRange(setting.Budget, 0, maxDuration, ab.Budget))
}

func sameRequests(a, b Subject) bool {
	return a.Model == b.Model && bytes.Equal(a.ExtraBody, b.ExtraBody)
}

// AB runs a comparison until the rule or the budget ends it.
// It returns the runs of A and B, if they were begun, also with an error.
func (l Lab) AB(ctx context.Context, ab AB, rule StopRule) ([]*result.Run, error) {
	plan, err := ab.check()
	if err != nil {
		return nil, err
	}
	if rule == nil {
		return nil, errors.New("a comparison needs a stop rule, such as a *verdict.Monitor")
	}
	ab.A.Label, ab.B.Label = cmp.Or(ab.A.Label, "A"), cmp.Or(ab.B.Label, "B")
	return l.conduct(ctx, result.ABRun, plan, []Subject{ab.A, ab.B}, func(sides []*liveMeasurer) error {
		a, b := sides[0], sides[1]
		launched := ab.A.Command != "" && ab.B.Command != ""
		pair := result.Pair{
			ID: newID(), Gates: listOr(ab.Gates, result.DefaultGates()...), Force: ab.Force,
			Relaunched: launched && !ab.Together, Shared: shared(a.server, b.server),
			// Two URLs may be one server, whose cache would give the second side a hit.
			SameTags: launched,
		}
		x := newAlternation(a, b, pair, rule, newBudget(ab.Budget, plan, a.lab.Progress, systemClock{}))
		sameAddress := hostAndPort(a.server.address) == hostAndPort(b.server.address)
		if launched && !ab.InTurn && !sameAddress && plan.suitsSlices() {
			x.slicer = newLiveSlicer(a, b)
		}
		err := x.run(ctx)
		if err == nil {
			b.recorded.Checks = threshold.Require(b.recorded, ab.Require)
		}
		return err
	})
}

// suitsSlices reports a load that waits for a suspended server, and that allows the requests which examine one.
func (p *checkedPlan) suitsSlices() bool { return len(p.Rate) == 0 && p.Trace == "" && p.warmup > 0 }

// shared says what the two sides have in common if nothing tells them apart.
func shared(a, b *server) string {
	x, y := a.subject, b.subject
	if !sameRequests(x, y) {
		return ""
	}
	if x.Command != "" && slices.Equal(strings.Fields(x.Command), strings.Fields(y.Command)) {
		return "command"
	}
	sameURL := hostAndPort(a.address) == hostAndPort(b.address) &&
		a.address.URL.RequestURI() == b.address.URL.RequestURI()
	if x.Command == "" && y.Command == "" && sameURL {
		return "server"
	}
	return ""
}
