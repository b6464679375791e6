package bench

import (
	"fmt"
	"strconv"
	"strings"

	"screen/setting"
)

// An Arrival is the spacing of requests under a rate: Poisson, Constant, or "gamma:K", which is burstier below K=1.
type Arrival string

// The arrivals that have a name.
const (
	Poisson  Arrival = "poisson"
	Constant Arrival = "constant"
)

// normal returns the one spelling under which runs record an arrival.
func (a Arrival) normal() (Arrival, error) {
	arrival := Arrival(strings.ToLower(string(a)))
	if arrival == Poisson || arrival == Constant {
		return arrival, nil
	}
	if k := arrival.gammaShape(); strings.HasPrefix(string(arrival), "gamma:") && k >= 0.05 && k <= 1000 {
		return Arrival(fmt.Sprintf("gamma:%g", k)), nil
	}
	return "", fmt.Errorf("%s must be poisson, constant or gamma:K, with K from 0.05 to 1000", setting.Arrival)
}

// gammaShape returns the shape as attack.Arrivals takes it, where 0 stands for constant intervals.
func (a Arrival) gammaShape() float64 {
	if a == Poisson {
		return 1
	}
	k, _ := strconv.ParseFloat(strings.TrimPrefix(string(a), "gamma:"), 64)
	return k
}
