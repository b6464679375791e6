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
	sized := survey.largest(s.fits)
	why := fmt.Sprintf("to fit %v; %s sets another time", s.limit(), setting.Budget)
	usual := sized.sameSizes(s.plan)
	if earlier, same := s.precedent(sized); earlier != nil {
		why = fmt.Sprintf("as in the run %q, so that the two compare; another %s sizes anew",
			earlier.Label, setting.Budget)
		sized, usual = same, usual && same.sameSizes(s.plan)
	}
	if !usual {
		s.progress.Note(fmt.Sprintf("sized to the server: %s, %s", sized.sizes(), why))
	}
	s.reduced = s.rounds(sized) > s.plan.Repeat
	sized.Repeat = s.rounds(sized)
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

// fits leaves a reduced sweep as much time again, for the cells that turn out noisy.
func (s *sweeper) fits(e *estimator) bool {
	rounds := s.rounds(e.plan)
	if rounds > s.plan.Repeat {
		rounds *= 2
	}
	return s.affords(e.warming(e.plan.cells) + time.Duration(rounds)*e.of(e.plan.cells...))
}

// precedent returns the latest sized sweep with which the user may mean to compare this one, and the plan at its step.
// own is the plan at the step that fits.
func (s *sweeper) precedent(own *checkedPlan) (*result.Header, *checkedPlan) {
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
		adjacent := slices.ContainsFunc(ladder[max(0, i-1):min(len(ladder), i+2)], func(near step) bool {
			return s.plan.at(near).sameSizes(own)
		})
		pass := s.estimate.with(same).of(same.cells...)
		halfFits := pass > s.estimate.with(own).of(own.cells...) && s.affords(time.Duration(s.rounds(same))*pass/2)
		const timesTheLimit = 2
		nearby, bearable := adjacent || halfFits, fewestRounds*pass <= timesTheLimit*s.limit()
		if follows(now, &earlier, nearby, bearable) {
			return &earlier, same
		}
	}
	return nil, nil
}

// follows reports that a run should take the sizes of an earlier one. Those are nearby if they are a step from its own
// at most, or are larger and leave time for half the rounds. They are bearable if they do not take it far too long.
func follows(now, earlier *result.Header, nearby, bearable bool) bool {
	const recent = 24 * time.Hour
	secondOfPair := now.Label != earlier.Label && now.Time.Sub(earlier.Time) < recent
	if now.Config.Model == earlier.Config.Model {
		return secondOfPair || nearby && bearable
	}
	// Another model in the same place is a B, unless it is so much slower that it must be another job.
	launched := now.Config.Serve != "" && earlier.Config.Serve != ""
	return secondOfPair && bearable && (launched || now.Config.BaseURL == earlier.Config.BaseURL)
}

// made reports that a run had this plan's workload, in the given API.
func (p *checkedPlan) made(run *result.Header, api string) bool {
	w := p.workload()
	w.API = api
	return run.Fingerprint == result.Fingerprint(w, p.cells)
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
