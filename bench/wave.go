package bench

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// A wave is the timing of some unmeasured requests that the server answered side by side.
type wave struct {
	streams, input int
	// prefill is the seconds until all had begun, and step those for one more token of each.
	prefill, step float64
	// full says that other requests had to wait for these to end.
	full bool
}

// waveOf times successful requests that were sent together. It returns false if they do not show a step.
func waveOf(requests []result.Request, input int) (wave, bool) {
	untimed := func(r result.Request) bool { return r.TTFT == nil || r.ITL == nil }
	if len(requests) == 0 || slices.ContainsFunc(requests, untimed) {
		return wave{}, false
	}
	begins := func(r result.Request) float64 { return r.Start + *r.TTFT }
	// No prefill holds up the request that begins last, so its ITL is that of decoding alone.
	last := slices.MaxFunc(requests, func(a, b result.Request) int { return cmp.Compare(begins(a), begins(b)) })
	var wall float64
	var atOnce int
	for _, r := range requests {
		decoding := 0
		for _, other := range requests {
			if begins(other) <= begins(r) && begins(r) < other.Start+other.Elapsed {
				decoding++
			}
		}
		wall, atOnce = max(wall, r.Start+r.Elapsed), max(atOnce, decoding, 1)
	}
	groups := math.Ceil(float64(len(requests)) / float64(atOnce))
	decode := *last.ITL * float64(*last.OutputTokens-1)
	return wave{
		streams: atOnce, input: input, full: groups > 1,
		prefill: max(0, wall/groups-decode) / 1000, step: *last.ITL / 1000,
	}, true
}

// A speedModel predicts the time of any wave from those that were timed.
type speedModel struct {
	waves []wave
	// slots is how many requests the server runs at once, or 0 if that is unknown.
	slots int
}

func (m *speedModel) add(w wave) {
	if w.full && m.slots == 0 {
		m.slots = w.streams
	}
	sameSize := func(old wave) bool { return old.streams == w.streams && old.input == w.input }
	m.waves = append(slices.DeleteFunc(m.waves, sameSize), w)
}

// seconds predicts a wave. Without any timed wave it counts in decode steps instead.
func (m *speedModel) seconds(streams, input, output int) float64 {
	if len(m.waves) == 0 {
		const prefillPerStep = 50
		return float64(output) + float64(streams*input)/prefillPerStep
	}
	atOnce := min(streams, cmp.Or(m.slots, streams))
	wanted := wave{streams: atOnce, input: input}
	groups := math.Ceil(float64(streams) / float64(atOnce))
	return groups * (m.predict(prefillTime, wanted) + float64(output-1)*m.predict(stepTime, wanted))
}

// A part is one of the two times of a wave.
type part struct {
	of func(wave) float64
	// power is how it is taken to grow with streams and with input, until two waves show that.
	power float64
}

var (
	prefillTime = part{func(w wave) float64 { return w.prefill }, 1}
	stepTime    = part{func(w wave) float64 { return w.step }, 0}
)

// An axis is one of the two sizes of a wave.
type axis func(wave) float64

func byStreams(w wave) float64 { return float64(w.streams) }
func byInput(w wave) float64   { return float64(max(1, w.input)) }

// predict starts from the most similar wave, and scales it along each axis.
func (m *speedModel) predict(p part, wanted wave) float64 {
	distance := func(w wave) float64 {
		return math.Abs(math.Log(byStreams(w)/byStreams(wanted))) + math.Abs(math.Log(byInput(w)/byInput(wanted)))
	}
	nearest := slices.MinFunc(m.waves, func(a, b wave) int { return cmp.Compare(distance(a), distance(b)) })
	streams, input := m.growth(p, byStreams, byInput), m.growth(p, byInput, byStreams)
	return p.of(nearest) * streams(byStreams(wanted)) / streams(byStreams(nearest)) *
		input(byInput(wanted)) / input(byInput(nearest))
}

// growth returns a curve, above 0, through the two waves that lie furthest apart along one axis and agree on the other.
func (m *speedModel) growth(p part, along, other axis) func(float64) float64 {
	var low, high wave
	for _, a := range m.waves {
		for _, b := range m.waves {
			if other(a) == other(b) && p.of(a) > 0 && along(b)-along(a) > along(high)-along(low) {
				low, high = a, b
			}
		}
	}
	if low == high {
		return func(x float64) float64 { return math.Pow(x, p.power) }
	}
	rise, run := max(1, p.of(high)/p.of(low)), along(high)/along(low)
	if rise > run { // attention makes prefill grow faster than its input, but no faster than its square
		power := min(2, math.Log(rise)/math.Log(run))
		return func(x float64) float64 { return math.Pow(x, power) }
	}
	return func(x float64) float64 { return 1 + (rise-1)*(x/along(low)-1)/(run-1) }
}
