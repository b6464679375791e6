package bench

import (
	"context"
	"errors"
	"time"

	"screen/attack"
)

// A clock is time as an experiment knows it.
type clock interface {
	now() time.Time
	// within runs work, and reports whether it had to be cancelled after limit. A limit of 0 is none.
	within(ctx context.Context, limit time.Duration, work func(context.Context) error) (expired bool, err error)
}

type systemClock struct{}

func (systemClock) now() time.Time { return time.Now() }

// within does not count the time for which this process was stopped.
func (systemClock) within(ctx context.Context, limit time.Duration, work func(context.Context) error) (bool, error) {
	if limit == 0 {
		return false, work(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for deadline := attack.Awake() + limit; attack.Awake() < deadline; {
			select {
			case <-time.After(deadline - attack.Awake()):
			case <-ctx.Done():
				return
			}
		}
		cancel(errSpent)
	}()
	err := work(ctx)
	return err != nil && errors.Is(context.Cause(ctx), errSpent), err
}
