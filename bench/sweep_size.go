package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"screen/result"
	"screen/setting"
	"screen/store"
)

// smallRounds is the number of rounds of a sweep that has left the usual sizes. Short rounds vary more, and the scatter
// of five is known too poorly to compare them on a real machine.
const smallRounds = 10

// size settles the sizes of the sweep, or at least learns enough of the server for an early estimate.
func (s *sweeper) size(ctx context.Context) error {
	survey := newSurvey(s.m, s.estimate, s.clock, s.began)
	if !s.plan.sizable && !warmsSlowly(s.plan, s.first) {
		return nil
	}
	s.showFirst()
	if !s.plan.sizable {
		return survey.run(ctx, s.plan.longestInput)
	}
	if err := survey.run(ctx, func() int { return survey.largest(s.fits).longestInput() }); err != nil {
		return err
	}
	sized, why := survey.largest(s.fits), fmt.Sprintf("to fit %v; %s sets another time", s.limit(), setting.Budget)
	if earlier, same := s.precedent(); earlier != nil {
		sized, why = same, fmt.Sprintf("as in the run %q, so that the two compare; another %s sizes anew",
			earlier.Label, setting.Budget)
	}
	sized.Repeat = s.rounds(sized)
	if !sized.sameSizes(s.plan) {
		s.progress.Note(fmt.Sprintf("sized to the server: %s, %s", sized.sizes(), why))
	}
	*s.plan = *sized
	return nil
}

// rounds returns the number of rounds for a step of the plan.
func (s *sweeper) rounds(sized *checkedPlan) int {
	if s.plan.given.Repeat > 0 || sized.sameSizes(s.plan.at(ladder[0])) {
		return s.plan.Repeat
	}
	return smallRounds
}

func (s *sweeper) fits(e *estimator) bool {
	return s.affords(e.warming(e.plan.cells) + time.Duration(s.rounds(e.plan))*e.of(e.plan.cells...))
}

// precedent returns the latest sized sweep with which the user may mean to compare this one, and the plan at its step.
func (s *sweeper) precedent() (*result.Header, *checkedPlan) {
	now := &s.m.run().Header
	for _, earlier := range s.earlier {
		if !earlier.Config.Sized || earlier.Kind != result.SweepRun {
			continue
		}
		i := slices.IndexFunc(ladder, func(at step) bool { return s.plan.at(at).made(&earlier, now.Config.API) })
		if i < 0 {
			continue
		}
		if s.budget > 0 && earlier.Config.BudgetS != s.budget.Seconds() {
			break
		}
		same := s.plan.at(ladder[i])
		if earlier.Config.Model == now.Config.Model {
			return &earlier, same
		}
		// Another model in the same place is a B, unless it is so much slower that it must be another job.
		const timesTheLimit = 2
		bearable := fewestRounds*s.estimate.with(same).of(same.cells...) <= timesTheLimit*s.limit()
		if bearable && replaces(now, &earlier) {
			return &earlier, same
		}
	}
	return nil, nil
}

// made reports that a run had this plan's workload, in the given API.
func (p *checkedPlan) made(run *result.Header, api string) bool {
	w := p.workload()
	w.API = api
	return run.Fingerprint == result.Fingerprint(w, p.cells)
}

// replaces reports that a run's server has taken the place of an earlier one's.
func replaces(now, earlier *result.Header) bool {
	const recent = 24 * time.Hour
	launched := now.Config.Serve != "" && earlier.Config.Serve != ""
	samePlace := launched || now.Config.BaseURL == earlier.Config.BaseURL
	return samePlace && now.Label != earlier.Label && now.Time.Sub(earlier.Time) < recent
}

// earlierRuns returns the headers in a store, the latest first. One that cannot be read sets no precedent.
func earlierRuns(folder *store.Store) (headers []result.Header) {
	if folder == nil {
		return nil
	}
	entries, _ := folder.Entries()
	for _, entry := range entries {
		if header, err := entry.Header(); err == nil {
			headers = append(headers, header)
		}
	}
	return headers
}
